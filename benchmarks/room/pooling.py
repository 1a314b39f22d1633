"""What pooling gains for simulated people, and a check of the privacy guarantee on neighbouring data sets."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import scipy.stats

from voiceveil.app.room import advice
from voiceveil.privacy import statistics

_RANDOM = np.random.default_rng(0)
_EPSILONS, _ANSWERS = (0.25, 0.5, 1, 2, 4, 8), 8


def _places(count: int) -> np.ndarray:
    low, high = (0.5, 0, 0.2, 0, -10), (30, 1, 1.5, 40, 15)
    draws = _RANDOM.uniform(low, high, (count, 5))
    return np.array([advice.features_of(60 ** _RANDOM.random() / 2, each[1] > 0.5, *each[2:]) for each in draws])


class Population:
    """Its people differ from the rule in one way that they share, and each in a smaller way of their own."""

    def __init__(self, devices: int) -> None:
        shared = advice.SECRET_RULE + _RANDOM.normal(0, 1, 7) * advice.PRIOR_DEVIATIONS
        self._people = shared + _RANDOM.normal(0, 0.3, (devices, 7)) * advice.PRIOR_DEVIATIONS
        self._own = [(places := _places(_ANSWERS), self._answers(places, person)) for person in self._people]
        self.changes = np.array(
            [advice.fit_secret(advice.SECRET_RULE, *each) - advice.SECRET_RULE for each in self._own]
        )
        self._trials = [(places := _places(300), self._answers(places, person)) for person in self._people[:10]]

    @staticmethod
    def _answers(places: np.ndarray, person: np.ndarray) -> np.ndarray:
        return _RANDOM.random(len(places)) < advice.logistic(2 * places @ person)

    def accuracy(self, change: np.ndarray, with_own_answers: bool) -> float:
        start = advice.SECRET_RULE + change
        weights = [advice.fit_secret(start, *each) if with_own_answers else start for each in self._own[:10]]
        return 100 * np.mean(
            [(places @ w > 0) == truth for w, (places, truth) in zip(weights, self._trials, strict=True)]
        )


def pooling(plot: Path | None) -> None:
    curves, flat = {devices: [] for devices in (10, 100, 1000)}, []
    for _ in range(8):
        people = Population(1000)
        nothing, clear = np.zeros(7), people.changes.mean(0)
        flat.append([people.accuracy(nothing, False), people.accuracy(nothing, True), people.accuracy(clear, False)])
        noisy = [np.array([statistics.noisy_change(each, epsilon) for each in people.changes]) for epsilon in _EPSILONS]
        for devices, curve in curves.items():
            pooled = (statistics.pooled_change(each[:devices], e) for each, e in zip(noisy, _EPSILONS, strict=True))
            curve.append([people.accuracy(change, False) for change in pooled])
    figure, panel = plt.subplots(figsize=(6.5, 3.8), layout="constrained")
    for devices, curve in curves.items():
        print(f"{devices} devices:", dict(zip(_EPSILONS, np.mean(curve, 0).round(1).tolist(), strict=True)))
        panel.plot(_EPSILONS, np.mean(curve, 0), "o-", label=f"Pool of {devices:,}")
    titles = "The rule", f"A lone device, with its {_ANSWERS} answers", "Pool of 1,000, with no noise or bound"
    for title, accuracy, style in zip(titles, np.mean(flat, 0), (":", "--", "-"), strict=True):
        print(f"{title}: {accuracy:.1f}")
        panel.axhline(accuracy, color="k", linewidth=0.9, linestyle=style, label=title)
    panel.set_xscale("log")
    panel.set_xticks(_EPSILONS, map(str, _EPSILONS))
    panel.set(xlabel="Epsilon", ylabel="Answers predicted (%)")
    panel.minorticks_off()
    figure.legend(frameon=False, ncols=2, loc="outside lower center", fontsize=9)
    if plot:
        figure.savefig(plot, dpi=110)


def _measured_epsilon(likely: int, unlikely: int, draws: int) -> str:
    low, high = zip(
        *(scipy.stats.binomtest(each, draws).proportion_ci(0.99) for each in (likely, unlikely)), strict=True
    )
    return f"{np.log(likely / unlikely):.2f} ({np.log(low[0] / high[1]):.2f} to {np.log(high[0] / low[1]):.2f})"


def guarantee(draws: int = 5_000) -> None:
    """The attacker knows both data sets, and guesses by the likelihood ratio wherever that is near its most."""
    places = _places(40)
    opposite = [
        advice.fit_secret(advice.SECRET_RULE, places, sign * places[:, 4] > 0) - advice.SECRET_RULE for sign in (1, -1)
    ]
    pairs = {"every answer differs": opposite, "the worst case": [99 * np.eye(7)[0], -99 * np.eye(7)[0]]}
    for title, pair in pairs.items():
        first, second = map(statistics.bounded, pair)
        sent = [np.array([statistics.noisy_change(change) for _ in range(draws)]) for change in pair]
        leads = [np.abs(each - second).sum(1) - np.abs(each - first).sum(1) for each in sent]
        hits = [int(np.sum(each >= np.quantile(leads[0], 0.7) - 0.02)) for each in leads]
        print(f"room model, {title}: epsilon {_measured_epsilon(*hits, draws)}, of {statistics.MODEL_EPSILON}")
    hits = [sum(statistics.randomized(truth) for _ in range(draws)) for truth in (True, False)]
    print(f"a question: epsilon {_measured_epsilon(*hits, draws)}, of {statistics.QUESTION_EPSILON:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="where to draw accuracy against epsilon")
    pooling(parser.parse_args().plot)
    guarantee()


if __name__ == "__main__":
    main()

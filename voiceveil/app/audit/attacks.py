"""How well the speakers of excerpts can be told apart. Figures are in percent."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voiceveil.app.audit.excerpts import Excerpts
from voiceveil.dsp.graph import Samples
from voiceveil.models.speaker import unit

Mask = NDArray[np.bool_]
_FOLDS, _DRAWS, _MOST_TRIALS = 4, 200, 200_000
FEWEST_TO_ADAPT = 2 * _FOLDS


@dataclass(frozen=True)
class Trials:
    """Comparisons of two excerpts: the score, and the two speakers."""

    scores: Samples
    first: NDArray[np.str_]
    second: NDArray[np.str_]

    @property
    def same(self) -> Mask:
        return np.asarray(self.first == self.second)

    def error_rate(self) -> tuple[float, float, float] | None:
        """The equal error rate, and its 95% interval from drawing speakers anew. None without both kinds of pair."""
        order = np.argsort(self.scores)
        names, numbers = np.unique([self.first[order], self.second[order]], return_inverse=True)
        (first, second), same = numbers.reshape(2, -1), self.same[order]
        if same.all() or not same.any():
            return None
        ends = np.append(np.diff(self.scores[order]) > 0, True)  # equal scores can't be told apart

        def crossing(counts: NDArray[np.int64]) -> float:
            missed, refused = np.cumsum(counts[first] * same), np.cumsum(counts[first] * counts[second] * ~same)
            if not missed[-1] or not refused[-1]:
                return np.nan
            misses, accepts = np.append(0, missed[ends] / missed[-1]), np.append(1, 1 - refused[ends] / refused[-1])
            return 100 * float(np.interp(0, misses - accepts, misses))

        draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _DRAWS)
        low, high = np.nanquantile([crossing(counts) for counts in draws], (0.025, 0.975))
        return crossing(np.ones(len(names), np.int64)), float(low), float(high)


def _trials(scores: Samples, first: NDArray[np.str_], second: NDArray[np.str_], wanted: Mask) -> Trials:
    same, rng = first[:, None] == second, np.random.default_rng(0)
    picks = [rng.permutation(np.flatnonzero(wanted & kind))[:_MOST_TRIALS] for kind in (same, ~same)]
    rows, columns = np.unravel_index(np.concatenate(picks), scores.shape)
    return Trials(scores[rows, columns], first[rows], second[columns])


def _comparable(first: Excerpts, second: Excerpts) -> Mask:
    """Where sexes are known, only people of one sex are compared: sex alone would make linking look easy."""
    sexes = first.sexes[:, None]
    alike = (sexes == second.sexes) | (sexes == "") | (second.sexes == "")
    return np.asarray(alike & (first.places[:, None] != second.places))


def stock(first: Excerpts, second: Excerpts) -> Trials:
    """By the verifier as it comes."""
    return _trials(first.embeddings @ second.embeddings.T, first.speakers, second.speakers, _comparable(first, second))


def _learnt(traits: Samples, speakers: NDArray[np.str_], known: Mask) -> Samples:
    """Shrinks the directions in which one `known` speaker varies: within-class covariance normalization."""
    points = (traits - traits[known].mean(0)) / (traits[known].std(0) + 1e-6)
    points = points @ np.linalg.svd(points[known], full_matrices=False)[2][: max(2, known.sum() // 2)].T
    groups = (points[known & (speakers == name)] for name in np.unique(speakers[known]))
    deviations = np.concatenate([group - group.mean(0) for group in groups])
    within = deviations.T @ deviations / len(deviations)
    # The fewer the excerpts for each dimension, the less the estimate is trusted.
    within += np.eye(len(within)) * (np.trace(within) / len(deviations) / 2 + 1e-6)
    return unit(points @ np.linalg.cholesky(np.linalg.inv(within)))


def _spaces(heard: Excerpts, known: Mask) -> list[Samples]:
    learnt = [_learnt(traits, heard.speakers, known) for traits in (heard.embeddings, heard.spectra)]
    return [heard.embeddings, *learnt, unit(np.hstack(learnt))]


def _folds(heard: Excerpts) -> Iterator[Mask]:
    names = [name for _, name in sorted(set(zip(heard.sexes, heard.speakers, strict=True)))]
    return (np.isin(heard.speakers, names[fold::_FOLDS]) for fold in range(_FOLDS))


def _halves(speakers: NDArray[np.str_]) -> Mask:
    """True for the first half of each speaker's excerpts."""
    first = np.zeros(len(speakers), bool)
    for name in np.unique(speakers):
        rows = np.flatnonzero(speakers == name)
        first[rows[: (len(rows) + 1) // 2]] = True
    return first


def _pooled(excerpts: Excerpts, points: Samples, wanted: Mask) -> Excerpts:
    """Two long excerpts for each `wanted` speaker: the mean of the first half of their `points`, and of the rest."""
    halves = _halves(excerpts.speakers)
    names = np.unique(excerpts.speakers[wanted])
    groups = [
        np.flatnonzero((excerpts.speakers == name) & (halves == half)) for name in names for half in (True, False)
    ]
    groups = [rows for rows in groups if len(rows)]
    firsts = [rows[0] for rows in groups]
    means = unit(np.array([points[rows].mean(0) for rows in groups]).reshape(-1, points.shape[1]))
    places = np.char.add(excerpts.speakers[firsts], halves[firsts].astype(str))
    durations_s = np.array([excerpts.durations_s[rows].sum() for rows in groups])
    labels = excerpts.speakers[firsts], excerpts.sexes[firsts], excerpts.names[firsts]
    return Excerpts(means, means, *labels, places, durations_s)


def pooled(excerpts: Excerpts) -> Excerpts:
    return _pooled(excerpts, excerpts.embeddings, np.ones(len(excerpts.speakers), bool))


def adapted(heard: Excerpts) -> tuple[list[Trials], list[Trials]]:
    """Open set: it learns from other speakers' output. One set of trials for each way to describe a voice.

    The first list compares single excerpts, and the second the halves of all that a speaker says.
    """
    short: dict[int, list[Trials]] = {}
    long: dict[int, list[Trials]] = {}
    comparable = _comparable(heard, heard)
    for tried in _folds(heard):
        names, wanted = heard.speakers[tried], comparable[np.ix_(tried, tried)]
        for way, points in enumerate(_spaces(heard, ~tried)):
            short.setdefault(way, []).append(_trials(points[tried] @ points[tried].T, names, names, wanted))
            halves = _pooled(heard, points, tried)
            long.setdefault(way, []).append(stock(halves, halves))
    return [_joined(folds) for folds in short.values()], [_joined(folds) for folds in long.values()]


def _joined(folds: list[Trials]) -> Trials:
    return Trials(*(np.concatenate([getattr(each, part) for each in folds]) for part in ("scores", "first", "second")))


def identification(heard: Excerpts) -> float | None:
    """Closed set: it learns each speaker from half of their output, and names the speaker of the rest."""
    first, names = _halves(heard.speakers), np.unique(heard.speakers)
    if first.all():
        return None
    shares = []
    for points in _spaces(heard, first):
        centres = unit(np.array([points[first & (heard.speakers == name)].mean(0) for name in names]))
        shares.append(np.mean(names[(points[~first] @ centres.T).argmax(1)] == heard.speakers[~first]))
    return 100 * float(max(shares))


def sex_accuracy(heard: Excerpts) -> float | None:
    """Balanced, of the better of two ridge classifiers that learn from other speakers' output."""
    groups = sorted(set(heard.sexes) - {""}, key=lambda sex: -len(set(heard.speakers[heard.sexes == sex])))[:2]
    if len(groups) < 2 or len(set(heard.speakers[heard.sexes == groups[1]])) < _FOLDS:
        return None
    signs, best = (heard.sexes == groups[0]) * 1.0 - (heard.sexes == groups[1]), 0.0
    for traits in (heard.embeddings, heard.spectra):
        points, guesses = (traits - traits.mean(0)) / (traits.std(0) + 1e-6), np.zeros(len(signs))
        for tried in _folds(heard):
            known, sides = ~tried & (signs != 0), [points[~tried & (signs == sign)].mean(0) for sign in (1, -1)]
            scatter = np.cov(points[known].T) + np.eye(points.shape[1])
            guesses[tried] = (points[tried] - (sides[0] + sides[1]) / 2) @ np.linalg.solve(scatter, sides[0] - sides[1])
        best = max(best, 50 * float(np.mean(guesses[signs > 0] > 0) + np.mean(guesses[signs < 0] <= 0)))
    return best

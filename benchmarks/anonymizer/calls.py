"""Whether two calls can be linked, by attackers who know the rule of the draw and get the codes themselves.

The output is made from the codes alone, so it holds no more than they do.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from sklearn.mixture import GaussianMixture

from benchmarks.material.calls import CALL_S, load_calls
from benchmarks.material.corpus import RATE_HZ
from benchmarks.measures.attacks import equal_error_rate, learnt_space
from benchmarks.measures.neural_attacker import NeuralAttacker
from training.material.talkers import load_talkers
from voiceveil.dsp.frames import STEP_S, STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner
from voiceveil.dsp.steps import padded_steps
from voiceveil.models.codes import CODES_PER_STEP, quantize
from voiceveil.models.draw import Draw
from voiceveil.models.encoder import Analyzer, Heard

_DRAWS, _FOLDS, _SOUNDS, _CROP_S, _SECONDS_OF_EACH_TALKER = 10, 4, 48, 8, 40
_CODES_PER_S = round(CODES_PER_STEP / STEP_S)
_RANDOM = np.random.default_rng(0)


def _hear(audio: np.ndarray) -> Heard:
    analyzer = Analyzer()
    steps = [analyzer.step(step) for step in padded_steps(conditioner(RATE_HZ).process(audio), STEP_SAMPLES)]
    numbers, pitches, speaking = map(np.concatenate, zip(*steps, strict=True))
    return Heard(numbers, pitches, speaking.reshape(len(numbers), -1))


def _sent(heard: Heard, is_drawn: bool = True) -> np.ndarray:
    """A row for each 20 ms. Its last two columns say whether it holds speech."""
    numbers, pitches, draw = heard.numbers, heard.pitches, Draw(_RANDOM.integers(2**63))
    if is_drawn:
        numbers, pitches = draw.disguise(numbers), draw.disguise_melody(pitches)
    codes = quantize(numbers, pitches, heard.speaking.ravel())
    return np.hstack([codes.tones[:, None], codes.rows()], dtype=np.float32)


def _with_motion(rows: np.ndarray) -> np.ndarray:
    numbers = rows[:, 1:-2]
    return np.hstack([numbers, np.gradient(numbers, axis=0)])[rows[:, -1] > 0]


def _summaries(rows: np.ndarray, sounds: GaussianMixture) -> dict[str, np.ndarray]:
    """How each sound is said, how often and how long, the pauses, and the melody."""
    points, tones = _with_motion(rows), rows[rows[:, -1] > 0, 0]
    shares = sounds.predict_proba(points)
    counts = shares.sum(0)[:, None]
    pauses = np.diff(np.flatnonzero(rows[:, -1])) - 1
    pauses = np.log(np.append(pauses[pauses > 4], 10))
    return {
        "sounds": ((shares.T @ points - counts * sounds.means_) / (counts + 10)).ravel(),
        "usage": np.append(np.sqrt(counts / len(points)), (shares[1:] * shares[:-1]).sum(0) / (counts[:, 0] + 10)),
        "pauses": np.array([rows[:, -1].mean(), pauses.mean(), pauses.std(), np.log(len(pauses) / len(rows))]),
        "melody": np.array([tones.mean(), tones.std(), np.abs(np.diff(tones)).mean(), np.mean(tones > 0)]),
    }


def _error_rates(views: dict[str, np.ndarray], speakers: np.ndarray, sexes: np.ndarray, sides: np.ndarray) -> str:
    """The attacker learns from other speakers, under many draws each, what a draw can change, and discounts that."""
    names, trials = sorted(set(speakers), key=lambda name: (sexes[speakers == name][0], name)), {}
    for fold in range(_FOLDS):
        is_tested = np.isin(speakers, names[fold::_FOLDS])
        spaces = {name: learnt_space(values, speakers, ~is_tested) for name, values in views.items()}
        one, other = (is_tested & (sides == side) for side in (0, 1))
        is_same = np.equal.outer(speakers[one], speakers[other])
        is_rival = np.equal.outer(sexes[one], sexes[other]) & ~is_same
        scores = {name: points[one] @ points[other].T for name, points in spaces.items()}
        scores["together"] = sum(each / each[is_rival].std() for each in scores.values())
        for name, each in scores.items():
            trials.setdefault(name, []).append((each[is_same], each[is_rival]))
    rates = {name: equal_error_rate(*map(np.concatenate, zip(*folds, strict=True))) for name, folds in trials.items()}
    return ", ".join(f"{name} {rate:.1f}" for name, rate in rates.items())


def _trained_attacker(folders: list[Path], steps: int) -> NeuralAttacker:
    talkers = load_talkers(folders, _SECONDS_OF_EACH_TALKER, keep_pauses=True).values()
    heard = [_hear(np.concatenate(utterances)) for utterances in talkers]

    def crop_of(speaker: int) -> np.ndarray:
        length = len(heard[speaker].numbers)
        places = (_RANDOM.integers(length) + np.arange(_CROP_S * _CODES_PER_S)) % length
        return _sent(Heard(*(each[places] for each in heard[speaker])))

    torch.manual_seed(0)
    attacker = NeuralAttacker(crop_of(0).shape[1], len(heard))
    attacker.fit(crop_of, steps)
    return attacker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("others", type=Path, nargs="+", help="other speakers, from whom the neural attacker learns")
    parser.add_argument("--steps", type=int, default=500, help="of the neural attacker's training")
    args = parser.parse_args()
    calls = [(_hear(call.audio), call.speaker, call.sex, call.side) for call in load_calls(args.speech)]
    attacker = _trained_attacker(args.others, args.steps)
    for name, draws, seconds in (("no draw", 0, CALL_S), ("draw", _DRAWS, CALL_S), ("draw", _DRAWS // 2, CALL_S // 3)):
        pieces = [
            (rows, *labels)
            for heard, *labels in calls
            for _ in range(draws or 1)
            for rows in np.array_split(_sent(heard, draws > 0), CALL_S // seconds)
        ]
        all_rows, *labels = zip(*pieces, strict=True)
        points = _RANDOM.permutation(np.concatenate([_with_motion(rows[:500]) for rows in all_rows]))[:40_000]
        sounds = GaussianMixture(_SOUNDS, covariance_type="diag", tol=0.02, reg_covar=0.02, random_state=0).fit(points)
        summaries = [_summaries(rows, sounds) | {"neural": attacker.embed(rows)} for rows in all_rows]
        views = {view: np.array([each[view] for each in summaries]) for view in summaries[0]}
        print(f"{name}, {seconds} s: {_error_rates(views, *map(np.array, labels))}", flush=True)


if __name__ == "__main__":
    main()

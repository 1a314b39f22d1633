"""Searches for the masking sound that hurts two verifiers most, at the STOI of plain 1 to 6 kHz noise."""

import argparse
import zlib
from pathlib import Path

import cma
import numpy as np
from pystoi import stoi

from benchmarks.measures.gmm_ubm import GmmUbm
from training.material.augment import RATE_HZ, reverberant
from training.material.talkers import excerpt, load_talkers
from voiceveil.dsp.masking_sound import SHAPED, MaskingSound, Recipe
from voiceveil.models.speaker import SpeakerModel

EDGES_HZ = (200, 500, 1000, 1600, 2400, 3400, 4600, 6000, 7800)
# From the microphone, through the sound server, to the loudspeaker.
LAG_SAMPLES = 960
SEARCHED_SNR_DB = SHAPED.snr_db


def masking_noise(speech: np.ndarray, recipe: Recipe, snr_db: float) -> np.ndarray:
    """As the loudspeaker would play it, once the soft start is over, and set to exactly `snr_db`."""
    lead = speech[: 3 * RATE_HZ]
    heard = np.concatenate([lead, speech]) * np.float32(0.03 / speech.std())
    noise = MaskingSound(recipe, seed=zlib.crc32(speech)).process(heard)[len(lead) - LAG_SAMPLES : -LAG_SAMPLES]
    return noise * np.float32(speech.std() / (noise.std() + 1e-9) * 10 ** (-snr_db / 20))


def decode(values: np.ndarray) -> Recipe:
    follow, mirror, wander, pace = np.tanh(values[-4:]).tolist()
    gains_db = 12 * np.tanh(values[:-4])
    return Recipe(
        EDGES_HZ,
        tuple(round(float(gain_db), 1) for gain_db in gains_db - gains_db.max()),
        follow_s=round(0.25 * 4**follow, 2),
        mirror=round(0.7 * mirror, 2),
        wander_db=round(12 + 12 * wander, 1),
        wander_s=round(0.15 * 6**pace, 2),
    )


def _margin(scores: np.ndarray) -> float:
    """The true speakers' lead over the others, which is a smoother guide than EER."""
    own = np.eye(len(scores), dtype=bool)
    return float(scores[own].mean() - scores[~own].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, nargs="+", help="speakers that the verifiers were not trained on")
    parser.add_argument("--background", type=Path, nargs="+", required=True, help="other speakers, for the UBM")
    parser.add_argument("--generations", type=int, default=10)
    args = parser.parse_args()
    neural, classic, rng = SpeakerModel(), GmmUbm(args.background), np.random.default_rng(0)
    talkers = list(load_talkers(args.speech, 120, keep_pauses=False).values())
    points = np.array([neural.embed(np.concatenate(each[:3])) for each in talkers])
    models = np.array([classic.enrol(each[:3]) for each in talkers])

    def trial(clips: list[np.ndarray], recipe: Recipe, snr_db: float) -> np.ndarray:
        """Both verifiers' margins, and STOI."""
        masked = [clip + masking_noise(clip, recipe, snr_db) for clip in clips]
        by_neural = _margin(np.array([neural.embed(each) for each in masked]) @ points.T)
        by_classic = _margin(np.array([classic.scores(each, models) for each in masked]))
        return np.array(
            [by_neural, by_classic, np.mean([stoi(*pair, RATE_HZ) for pair in zip(clips, masked, strict=True)])]
        )

    options = {"seed": 1, "verbose": -9, "popsize": 12}
    search = cma.CMAEvolutionStrategy(np.array([-1, -1, -0.5, 0, 0, 0.5, 0.5, 0, 0.5, 0, 0, 0.3]), 0.5, options)
    for generation in range(args.generations):
        clips = [excerpt(each[3:], 3 * RATE_HZ, rng) for each in talkers]
        clips[::3] = [reverberant(clip, 0.4, 5, rng).astype(np.float32) for clip in clips[::3]]
        plain, candidates = trial(clips, Recipe(), 10), search.ask()
        # Sound over 4.3 kHz costs no STOI at any level, so the level is fixed.
        shares = [trial(clips, decode(each), SEARCHED_SNR_DB) / plain for each in candidates]
        search.tell(candidates, [each[0] + each[1] / 2 + 20 * max(0, 1 - each[2]) for each in shares])
        best = decode(search.result.xfavorite)
        print(
            f"{generation + 1}: against plain {(trial(clips, best, SEARCHED_SNR_DB) / plain).round(3)}, {best}",
            flush=True,
        )


if __name__ == "__main__":
    main()

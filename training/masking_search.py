"""Searches for the masking sound that hurts a verifier most, at the STOI of plain 1 to 6 kHz noise."""

import argparse
from pathlib import Path

import cma
import numpy as np
from pystoi import stoi

from training.augment import RATE_HZ, reverberant
from training.talkers import excerpt, load_talkers
from voiceveil.dsp.masking_sound import MaskingSound, Recipe
from voiceveil.models.speaker import SpeakerModel

EDGES_HZ = (200, 500, 1000, 1600, 2400, 3400, 4600, 6000, 7800)
# From the microphone, through the sound server, to the loudspeaker.
LAG_SAMPLES = 960


def masking_noise(speech: np.ndarray, recipe: Recipe, snr_db: float) -> np.ndarray:
    """As the loudspeaker would play it, once the soft start is over, and set to exactly `snr_db`."""
    lead = speech[: 3 * RATE_HZ]
    heard = np.concatenate([lead, speech]) * np.float32(0.03 / speech.std())
    noise = MaskingSound(recipe).process(heard)[len(lead) - LAG_SAMPLES : -LAG_SAMPLES]
    return noise * np.float32(speech.std() / (noise.std() + 1e-9) * 10 ** (-snr_db / 20))


def decode(values: np.ndarray) -> tuple[Recipe, float]:
    follow, mirror, wander, pace, snr = np.tanh(values[-5:]).tolist()
    gains_db = 10 * values[:-5]
    recipe = Recipe(
        EDGES_HZ,
        tuple(round(float(gain_db), 1) for gain_db in gains_db - gains_db.max()),
        follow_s=round(0.12 * 8**follow, 3),
        mirror=round(0.7 * mirror, 2),
        wander_db=round(12 + 12 * wander, 1),
        wander_s=round(0.08 * 8**pace, 3),
    )
    # Sound over 4.3 kHz costs no STOI at any level, so the level has a bound of its own.
    return recipe, round(10 + 4 * snr, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, nargs="+", help="speakers that the verifier was not trained on")
    parser.add_argument("--generations", type=int, default=25)
    args = parser.parse_args()
    verifier, rng = SpeakerModel(), np.random.default_rng(0)
    talkers = list(load_talkers(args.speech, 120, keep_pauses=False).values())
    enrolled = np.array([verifier.embed(np.concatenate(each[:3])) for each in talkers])

    def trial(clips: list[np.ndarray], recipe: Recipe, snr_db: float) -> tuple[float, float]:
        """The verifier's margin for the true speaker, which is a smoother guide than EER, and STOI."""
        masked = [clip + masking_noise(clip, recipe, snr_db) for clip in clips]
        scores = np.array([verifier.embed(each) for each in masked]) @ enrolled.T
        own = np.eye(len(clips), dtype=bool)
        clarity = np.mean([stoi(clip, each, RATE_HZ) for clip, each in zip(clips, masked, strict=True)])
        return float(scores[own].mean() - scores[~own].mean()), float(clarity)

    search = cma.CMAEvolutionStrategy(np.zeros(len(EDGES_HZ) + 4), 0.7, {"seed": 1, "verbose": -9, "popsize": 12})
    for generation in range(args.generations):
        clips = [excerpt(each[3:], 4 * RATE_HZ, rng) for each in talkers]
        clips[::3] = [reverberant(clip, 0.4, 5, rng).astype(np.float32) for clip in clips[::3]]
        plain_margin, plain_clarity = trial(clips, Recipe(), 10)
        candidates = search.ask()
        results = [trial(clips, *decode(each)) for each in candidates]
        search.tell(candidates, [margin + 10 * max(0, plain_clarity - clarity) for margin, clarity in results])
        margin, clarity = trial(clips, *decode(search.result.xfavorite))
        print(
            f"{generation + 1}: margin {margin:.3f} against {plain_margin:.3f}, STOI {clarity:.3f} against "
            f"{plain_clarity:.3f}, {decode(search.result.xfavorite)}",
            flush=True,
        )


if __name__ == "__main__":
    main()

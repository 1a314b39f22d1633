"""Whether a speaker verifier takes the voices for different people, and for someone other than their sources."""

import argparse
import itertools
from pathlib import Path

import numpy as np
import soxr
from sklearn.preprocessing import normalize

from benchmarks.material.corpus import RATE_HZ, load_clips
from benchmarks.material.readers import Kokoro, load_reader, read_aloud
from benchmarks.measures.attacks import equal_error_rate
from benchmarks.measures.pretrained import voice_embedding
from voiceveil.dsp import frames
from voiceveil.dsp.leveller import conditioner
from voiceveil.dsp.steps import padded_steps
from voiceveil.models.anonymizer import Synthesizer
from voiceveil.models.encoder import Encoder
from voiceveil.voices import VOICES, voice_named

_TAKES, _ALIASES = 6, 40


def _embeddings(recordings: list[np.ndarray], rate_hz: int) -> np.ndarray:
    return normalize([voice_embedding(soxr.resample(audio, rate_hz, RATE_HZ)) for audio in recordings])


def _across(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The scores between takes of different sentences."""
    return (one @ other.T)[~np.eye(len(one), dtype=bool)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("readers", type=Path, help="Kokoro's folder `voices`")
    args = parser.parse_args()
    clips, kokoro = load_clips(args.speech, 2), Kokoro(args.readers)
    real = _embeddings([clip.audio for clip in clips], RATE_HZ)
    threshold = np.quantile(_across(real[::2], real[1::2]), 0.99)
    print(f"threshold {threshold:.2f}, which accepts 1% of real strangers")

    sentences, reader, codes = clips[:: len(clips) // _TAKES][:_TAKES], load_reader(), []
    for clip in sentences:
        audio, encoder = conditioner(RATE_HZ).process(clip.audio), Encoder()
        steps = padded_steps(audio, frames.STEP_SAMPLES)
        codes.append([encoder.step(step) for step in steps])
    piper = _embeddings([read_aloud(reader, f"{clip.text}.", 1) for clip in sentences], frames.RATE_HZ)
    texts = (f"{clip.text}." for clip in clips if all(clip is not sentence for sentence in sentences))
    chorus = _embeddings(list(map(kokoro.read, kokoro.readers, texts)), frames.RATE_HZ)

    def sources(takes: np.ndarray) -> str:
        accepted = takes @ chorus.T > threshold
        return (
            f"for the Piper reader {np.mean(takes @ piper.T > threshold):.0%}, for a given Kokoro reader "
            f"{accepted.mean():.1%}, and for any of the {len(chorus)} {accepted.any(1).mean():.0%}"
        )

    print(f"real strangers: taken {sources(real)}")
    print(f"Kokoro's readers: taken for each other {np.mean(_across(chorus, chorus) > threshold):.0%} of the time")

    def spoken(name: str, takes: slice) -> np.ndarray:
        speakers = ((Synthesizer(voice_named(name)), sentence) for sentence in codes[takes])
        return _embeddings([np.concatenate(list(map(one.speak, each))) for one, each in speakers], frames.RATE_HZ)

    heard = {name: spoken(name, slice(None)) for name in VOICES}
    for name, takes in heard.items():
        print(
            f"{name}: taken for itself {np.mean(_across(takes, takes) > threshold):.0%} of the time, {sources(takes)}"
        )
    for one, other in itertools.combinations(VOICES, 2):
        print(f"{one} is taken for {other} {np.mean(_across(heard[one], heard[other]) > threshold):.0%} of the time")

    first, second = np.swapaxes([spoken(f"drawn:{n}", slice(n % 3, None, 3)) for n in range(_ALIASES)], 0, 1)
    same, different = np.sum(first * second, 1), _across(first, second)
    print(
        f"{_ALIASES} aliases: taken for themselves {np.mean(same > threshold):.0%} of the time, for each other "
        f"{np.mean(different > threshold):.0%}, {sources(first)}. "
        f"With a threshold set on aliases, the EER is {equal_error_rate(same, different):.1f}."
    )


if __name__ == "__main__":
    main()

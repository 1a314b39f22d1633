"""Passes augmented speech and other sounds through the frozen backbone, and stores what comes out."""

import argparse
import random
import zlib
from pathlib import Path

import numpy as np
import soundfile
import soxr

from training import augment
from training.corpus import read_training_corpus
from voiceveil.dsp.frames import STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner
from voiceveil.models.runtime import StreamingModel

BULK_STEPS = 10
BACKBONE = ("ear", "context")


def is_for_validation(name: str) -> bool:
    """About one speaker in sixteen."""
    return name[0].isdigit() and zlib.crc32(name.split("-")[0].encode()) % 16 == 0


class Extractor:
    def __init__(self, work: Path) -> None:
        self._models = [StreamingModel(work / "bulk" / f"{name}.onnx") for name in BACKBONE]

    def __call__(self, audio: np.ndarray, rate_hz: int) -> np.ndarray:
        """One row for each 40 ms."""
        audio = conditioner(rate_hz).process(audio.astype(np.float32))
        chunk = BULK_STEPS * STEP_SAMPLES
        rows = np.pad(audio, (0, -len(audio) % chunk)).reshape(-1, chunk)
        for model in self._models:
            model.reset()
            rows = [model.step(row) for row in rows]
        return np.concatenate(rows)[: len(audio) // STEP_SAMPLES].astype(np.float16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True, help="folders of sounds without speech")
    parser.add_argument("--seed", type=int, default=0, help="each seed adds another version of the corpus")
    args = parser.parse_args()
    folder = args.work / "features"
    folder.mkdir(exist_ok=True)
    extract, sounds = Extractor(args.work), augment.Sounds(args.sounds)
    utterances = read_training_corpus(args.speech)
    random.Random(args.seed).shuffle(utterances)
    for index, utterance in enumerate(utterances):
        target = folder / f"{utterance.name}.{args.seed}.npz"
        if target.exists() or (args.seed and is_for_validation(utterance.name)):
            continue
        rng = np.random.default_rng([args.seed, index])
        audio, speed, lead_frames = soundfile.read(utterance.path, dtype="float32")[0], 1.0, 0
        if not is_for_validation(utterance.name):
            speed = rng.uniform(0.87, 1.17) if args.seed or rng.random() < 0.5 else 1.0
            lead_frames = int(rng.integers(100 if rng.random() < 0.15 else 4))
            audio = soxr.resample(audio, augment.RATE_HZ * speed, augment.RATE_HZ)
            audio = augment.degrade(np.pad(audio, (160 * lead_frames, 1600)), sounds, rng)
        np.savez(target, rows=extract(audio, augment.RATE_HZ), speed=speed, lead_frames=lead_frames)
        if index % 6 == 0:
            sound = augment.without_speech(5 * augment.RATE_HZ, sounds, rng)
            np.savez(folder / f"sound-{index}.{args.seed}.npz", rows=extract(sound, augment.RATE_HZ))


if __name__ == "__main__":
    main()

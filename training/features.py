"""Passes augmented speech and other sounds through the frozen backbone, and stores what comes out."""

import argparse
import random
import zlib
from pathlib import Path

import numpy as np
import soundfile
import soxr

from training import augment
from training.corpus import check_trainable, read_training_corpus
from voiceveil.dsp.frames import STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner
from voiceveil.models.runtime import StreamingModel

BULK_STEPS = 10
_BULK_SAMPLES = BULK_STEPS * STEP_SAMPLES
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
        rows = np.pad(audio, (0, -len(audio) % _BULK_SAMPLES)).reshape(-1, _BULK_SAMPLES)
        for model in self._models:
            model.reset()
            rows = [model.step(row) for row in rows]
        return np.concatenate(rows)[: len(audio) // STEP_SAMPLES].astype(np.float16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+", help="of which training.align has labelled some or all")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True, help="folders of sounds without speech")
    parser.add_argument("--babble", type=Path, required=True, help="a folder of speech to mix into backgrounds")
    parser.add_argument("--seed", type=int, default=0, help="each seed adds another version of the corpus")
    args = parser.parse_args()
    folder = args.work / "features"
    folder.mkdir(exist_ok=True)
    extract, sounds = Extractor(args.work), augment.Sounds(args.sounds)
    others = augment.StoredSounds([check_trainable(args.babble)], count=100, seconds=45)
    utterances = read_training_corpus(args.speech)
    random.Random(0).shuffle(utterances)
    for index, utterance in enumerate(each for each in utterances if (args.work / f"labels/{each.name}.npy").exists()):
        name = utterance.name
        target = folder / f"{name}.{args.seed}.npz"
        if target.exists() or (args.seed and is_for_validation(name)):
            continue
        rng = np.random.default_rng([args.seed, index])
        audio = soundfile.read(utterance.path, dtype="float32")[0]
        heard, speed, lead_frames = audio, 1.0, 0
        if not is_for_validation(name):
            speed = rng.uniform(0.87, 1.17) if args.seed or rng.random() < 0.7 else 1.0
            lead_frames = int(rng.integers(100 if rng.random() < 0.15 else 4))
            audio = np.pad(soxr.resample(audio, augment.RATE_HZ * speed, augment.RATE_HZ), (160 * lead_frames, 1600))
            heard = augment.degrade(audio, sounds, rng, others)
        np.savez(target, rows=extract(heard, augment.RATE_HZ), speed=speed, lead_frames=lead_frames)
        if index % 8 == 0:
            sound = augment.without_speech(5 * augment.RATE_HZ, sounds, rng)
            np.savez(folder / f"sound-{index}.{args.seed}.npz", rows=extract(sound, augment.RATE_HZ))


if __name__ == "__main__":
    main()

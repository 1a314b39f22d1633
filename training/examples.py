"""The stored features with their labels, and batches of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.features import is_for_validation
from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.models.codes import SILENCE
from voiceveil.models.encoder import LOOKAHEAD_FRAMES

UNKNOWN = -100  # what torch's losses skip
_STEP_SAMPLES = 640


@dataclass(frozen=True)
class Example:
    """A row for each 40 ms, a target for each 10 ms, and the speech at 16 kHz before it was degraded."""

    speaker: str
    sex: str
    rows: np.ndarray
    targets: np.ndarray
    clean: np.ndarray

    def cut(self, start: int, count: int) -> "Example":
        arrays = ((self.rows, 1), (self.targets, FRAMES_PER_STEP), (self.clean, _STEP_SAMPLES))
        return Example(self.speaker, self.sex, *(each[start * size :][: count * size] for each, size in arrays))


def _load(path: Path, labels: Path) -> Example:
    with np.load(path) as stored:
        rows = stored["rows"]
        frames = np.arange(len(rows) * FRAMES_PER_STEP)
        if "speed" not in stored:
            return Example("", "", rows, np.full(len(frames), SILENCE), np.zeros(len(rows) * _STEP_SAMPLES, np.float16))
        speaker, targets = "", np.full(len(frames), UNKNOWN)
        if labels.exists():
            sources = ((frames - LOOKAHEAD_FRAMES - stored["lead_frames"] + 0.5) * stored["speed"]).astype(int)
            speaker, targets = labels.stem.split("-")[0], np.pad(np.load(labels), 1).take(sources + 1, mode="clip")
        clean = np.pad(stored["clean"] / stored["clean"].std(dtype=np.float32), (0, _STEP_SAMPLES)).astype(np.float16)
        return Example(speaker, str(stored["sex"]), rows, targets.astype(np.int64), clean)


@dataclass(frozen=True)
class Batch:
    """Stretches of different recordings, end to end, as (crops, time, ...)."""

    pieces: list[Example]
    features: Tensor
    targets: Tensor
    clean: Tensor


class Examples:
    """It takes in files that are written while it trains."""

    def __init__(self, work: Path, validation: bool, untranscribed: bool = False) -> None:
        self._work, self._validation, self._untranscribed = work, validation, untranscribed
        self._items: dict[Path, Example] = {}
        self._rng = np.random.default_rng(0)
        self._queue: list[Path] = []
        self.refresh()

    def __iter__(self):
        return iter(self._items.values())

    def refresh(self) -> None:
        paths = sorted((self._work / "features").glob("*.npz"), key=lambda path: path.stat().st_mtime)
        for path in paths[:-4]:  # the newest may be half written
            name = path.name.split(".")[0]
            if path in self._items or is_for_validation(name) != self._validation:
                continue
            if self._untranscribed or not name.startswith("untranscribed"):
                self._items[path] = _load(path, self._work / "labels" / f"{name}.npy")
                self._queue.insert(int(self._rng.integers(len(self._queue) + 1)), path)

    def batch(self, crops: int, steps: int, whole_speech: bool = False) -> Batch:
        """With `whole_speech`, each crop is of one recording of speech."""
        pieces, missing = [], crops * steps
        while missing:
            self._queue = self._queue or list(self._rng.permutation(list(self._items)))
            item = self._items[self._queue.pop()]
            if whole_speech and (len(item.rows) < steps or not item.targets.any()):
                continue
            length = len(item.rows)
            count = steps if whole_speech else min(missing, 2 * steps, length)
            pieces.append(item.cut(int(np.clip(self._rng.integers(length) - count // 2, 0, length - count)), count))
            missing -= count
        rows, targets, clean = (
            torch.from_numpy(np.concatenate([getattr(piece, name) for piece in pieces]))
            for name in ("rows", "targets", "clean")
        )
        return Batch(
            pieces, rows.float().reshape(crops, steps, -1), targets.reshape(crops, -1), clean.float().reshape(crops, -1)
        )

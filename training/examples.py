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


def targets_of(labels: np.ndarray, frames: int, speed: float, lead_frames: int = 0) -> np.ndarray:
    """What the classifier should say of speech that is played at `speed`, after `lead_frames` of silence."""
    sources = np.floor((np.arange(frames) - LOOKAHEAD_FRAMES - lead_frames + 0.5) * speed).astype(int)
    return np.pad(labels, 1, constant_values=SILENCE).take(sources + 1, mode="clip").astype(np.int64)


@dataclass(frozen=True)
class Example:
    """A row for each 40 ms, and a target for each 10 ms."""

    rows: np.ndarray
    targets: np.ndarray


def _load(path: Path, labels: Path) -> Example:
    with np.load(path) as stored:
        rows = stored["rows"]
        frames = len(rows) * FRAMES_PER_STEP
        if "speed" not in stored:
            return Example(rows, np.full(frames, SILENCE))
        return Example(rows, targets_of(np.load(labels), frames, stored["speed"], stored["lead_frames"]))


class Examples:
    """It takes in files that are written while it trains."""

    def __init__(self, work: Path, validation: bool) -> None:
        self._work, self._validation = work, validation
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
            if path not in self._items and is_for_validation(name) == self._validation:
                self._items[path] = _load(path, self._work / "labels" / f"{name}.npy")
                self._queue.insert(int(self._rng.integers(len(self._queue) + 1)), path)

    def batch(self, crops: int, steps: int) -> tuple[Tensor, Tensor]:
        """Stretches of different recordings, end to end: (crops, steps, features), and each frame's target."""
        rows, targets, missing = [], [], crops * steps
        while missing:
            self._queue = self._queue or list(self._rng.permutation(list(self._items)))
            item = self._items[self._queue.pop()]
            length = len(item.rows)
            count = min(missing, 2 * steps, length)
            start = int(np.clip(self._rng.integers(length) - count // 2, 0, length - count))
            rows.append(item.rows[start:][:count])
            targets.append(item.targets[start * FRAMES_PER_STEP :][: count * FRAMES_PER_STEP])
            missing -= count
        features = torch.from_numpy(np.concatenate(rows)).float().reshape(crops, steps, -1)
        return features, torch.from_numpy(np.concatenate(targets))

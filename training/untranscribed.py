"""Speech of any language without its text, from a folder of recordings in any format."""

import random
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from training.augment import RATE_HZ
from training.corpus import check_trainable

_LEAST_S, _MOST_S = 6, 12


def read_audio(path: Path) -> np.ndarray:
    resampler = av.AudioResampler("flt", "mono", RATE_HZ)
    with av.open(path, metadata_errors="ignore") as file:
        frames = [part for frame in (*file.decode(audio=0), None) for part in resampler.resample(frame)]
    return np.concatenate([np.zeros(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)])


def passages(folder: Path) -> Iterator[np.ndarray]:
    """Long recordings are cut short, and short ones joined."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".ogg", ".flac", ".g722"))
    random.Random(0).shuffle(paths)
    passage = np.zeros(0, np.float32)
    for path in paths:
        audio = read_audio(check_trainable(path))
        if audio.any():
            passage = np.concatenate([passage, 0.05 * audio / audio.std()])
        if len(passage) >= _LEAST_S * RATE_HZ:
            yield passage[: _MOST_S * RATE_HZ]
            passage = passage[:0]

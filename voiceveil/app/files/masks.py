"""Says for each 10 ms frame of each channel whether sound passes."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from voiceveil.app.files.rows import Row
from voiceveil.dsp.filterbank import FRAMES_PER_S
from voiceveil.dsp.graph import Samples

Mask = NDArray[np.bool_]


def frames_of(start_s: float, end_s: float) -> slice:
    return slice(max(0, math.floor(start_s * FRAMES_PER_S + 1e-6)), max(0, math.ceil(end_s * FRAMES_PER_S - 1e-6)))


def frame_count(rows: Iterable[Row]) -> int:
    """Enough for a mask whose last frame, which stands for all later ones, lies past every row and margin."""
    return math.ceil((max((row.end_s for row in rows), default=0) + 1) * FRAMES_PER_S)


def covered(rows: Iterable[Row], frames: int, channels: int, margin_s: float = 0) -> Mask:
    mask = np.zeros((frames, channels), bool)
    for row in rows:
        own = slice(None) if row.channel is None or channels == 1 else row.channel
        mask[frames_of(row.start_s - margin_s, row.end_s + margin_s), own] = True
    return mask


def gains(mask: Mask, position: int, count: int, rate_hz: int) -> Samples:
    """For `count` samples from `position`. The fades lie in the open frames, so a closed frame is exactly silent."""
    times = (position + np.arange(count)) * FRAMES_PER_S / rate_hz
    frames = times.astype(int)
    before, now, after = (mask[(frames + step).clip(0, len(mask) - 1)] for step in (-1, 0, 1))
    phase = (times - frames)[:, None]
    return np.asarray(now * np.where(before, 1, phase) * np.where(after, 1, 1 - phase), np.float32)


def gated(blocks: Iterable[Samples], mask: Mask, rate_hz: int) -> Iterator[Samples]:
    position = 0
    for block in blocks:
        yield block * gains(mask, position, len(block), rate_hz)
        position += len(block)


def runs(values: NDArray[np.generic]) -> Iterator[tuple[int, int]]:
    """The start and the end of each run of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return itertools.pairwise(edges) if len(values) else iter(())

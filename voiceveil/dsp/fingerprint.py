"""A random chime, and a fingerprint of a room's sound that shows whether the chime was played there.

Each bit of the chime is a pair of tones, low then high or high then low. The fingerprint is the sign of the
difference of band energies across frequency and time, so gain, microphone and steady noise cancel out.
"""

import hashlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voiceveil.dsp.graph import Samples

RATE_HZ = 16_000
_PAIRS, _BEATS = 16, 32
_NOTE, _HOP = 1_536, 384
_HOPS_PER_NOTE = _NOTE // _HOP
_BINS = np.rint(np.geomspace(420, 3_900, 2 * _PAIRS) * _NOTE / RATE_HZ).astype(int)
_ROWS = 320
LISTENING_SAMPLES = (_ROWS - 1) * _HOP + 2 * _NOTE
FINGERPRINT_BYTES = _ROWS * _PAIRS // 8
# The chime is a fair coin for anyone who did not hear it: 328 of 512 at any of 72 offsets has odds of 1 in 10^8.
MATCHING_SHARE = 328 / 512


def _pattern(seed: bytes) -> NDArray[np.bool_]:
    data = hashlib.shake_256(seed).digest(_PAIRS * _BEATS // 8)
    return np.unpackbits(np.frombuffer(data, np.uint8)).reshape(_BEATS, _PAIRS).astype(bool)


def chime(seed: bytes) -> Samples:
    low_first = _pattern(seed)
    low = np.stack([low_first, ~low_first], 1).reshape(-1, _PAIRS)
    sounding = np.stack([low, ~low], 2).reshape(-1, 2 * _PAIRS)
    times = np.arange(_NOTE) / _NOTE
    notes = np.sin(2 * np.pi * _BINS[:, None] * times + np.arange(2 * _PAIRS)[:, None] ** 2) * np.sin(np.pi * times)
    return np.asarray(0.025 * sounding @ notes, np.float32).ravel()


def fingerprint(heard: Samples) -> bytes:
    frames = sliding_window_view(heard[:LISTENING_SAMPLES], _NOTE)[::_HOP]
    levels = np.log(np.abs(np.fft.rfft(frames * np.hanning(_NOTE))[:, _BINS]) + 1e-9)
    tilts = levels[:, ::2] - levels[:, 1::2]
    return np.packbits(tilts[:-_HOPS_PER_NOTE] > tilts[_HOPS_PER_NOTE:]).tobytes()


def agreement(heard: bytes, seed: bytes) -> float:
    """The share of the chime's bits that a fingerprint has, at the best offset. The devices' clocks may differ."""
    bits, stride = np.unpackbits(np.frombuffer(heard, np.uint8)).reshape(_ROWS, _PAIRS), 2 * _HOPS_PER_NOTE
    beats = sliding_window_view(bits, (_BEATS - 1) * stride + 1, axis=0)[..., ::stride]
    return float((beats == _pattern(seed).T).mean((1, 2)).max())

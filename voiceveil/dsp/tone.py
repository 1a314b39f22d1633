"""The sound that stands where words were taken out."""

import numpy as np

from voiceveil.dsp.graph import Samples

_TONE_HZ, _LEVEL, _FADE_S = 800, 0.1, 0.01


def tone(count: int, rate_hz: int) -> Samples:
    times = np.arange(count) / rate_hz
    fade = np.minimum(1, np.minimum(times, times[::-1]) / _FADE_S)
    return np.asarray(_LEVEL * fade * np.sin(2 * np.pi * _TONE_HZ * times), np.float32)

"""Noise that follows the speech, after Hashimoto, Yamagishi and Echizen."""

import math
import secrets

import numpy as np

from voiceveil.dsp.graph import Memory, Samples, silence
from voiceveil.dsp.jit import kernel

LOW_HZ, HIGH_HZ, SNR_DB = 1_000, 6_000, 10
_FOLLOW_S = 0.03
_FILTER_S = 0.004
# Noise from a published seed could be subtracted again.
_SEED = secrets.randbits(128)


@kernel
def _mask(block: Samples, white: Samples, taps: Samples, smoothing: float, memory: Memory) -> Samples:
    output = np.empty_like(block)
    for index, sample in enumerate(block):
        memory[0] += smoothing * (sample * sample - memory[0])
        if memory[0] < 1e-14:
            memory[0] = 0
        window, noise = white[index:], np.float32(0)
        for tap in range(len(taps)):
            noise += window[tap] * taps[tap]
        output[index] = sample + noise * math.sqrt(memory[0])
    return output


class Masker:
    """y = x + 10^(-snr/20) * rms(x) * n, where n is band-passed white noise of unit power."""

    delay_s = 0.0

    def __init__(self, rate_hz: int) -> None:
        half = round(_FILTER_S * rate_hz / 2)
        times = np.arange(-half, half + 1) / rate_hz
        high_hz = min(HIGH_HZ, rate_hz / 2)
        taps = (high_hz * np.sinc(2 * high_hz * times) - LOW_HZ * np.sinc(2 * LOW_HZ * times)) * np.hamming(len(times))
        self._taps = (taps / np.linalg.norm(taps) * 10 ** (-SNR_DB / 20)).astype(np.float32)
        self._smoothing = 1 / (_FOLLOW_S * rate_hz)
        self.reset()

    def reset(self) -> None:
        self._random = np.random.default_rng(_SEED)
        self._white = silence(len(self._taps) - 1)
        self._power = np.zeros(1)

    def process(self, block: Samples) -> Samples:
        white = np.concatenate([self._white, self._random.standard_normal(len(block), np.float32)])
        self._white = white[len(block) :].copy()
        return _mask(block, white, self._taps, self._smoothing, self._power)

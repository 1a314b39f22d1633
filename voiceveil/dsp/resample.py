"""Rate conversion with a fixed, known delay, which a general resampler's buffering does not give."""

import math

import numpy as np

from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.jit import kernel

_KAISER_BETA = 6.0


@kernel
def _convolve(signal: Samples, phases: Samples, position: int, down: int, output: Samples) -> None:
    up, taps = phases.shape
    for index in range(len(output)):
        window, weights = signal[position // up :], phases[position % up]
        total = np.float32(0)
        for tap in range(taps):
            total += window[tap] * weights[tap]
        output[index] = total
        position += down


class Resampler:
    """y(t) = sum_n x[n] h(t - n/rate - delay), where h is a Kaiser-windowed sinc that passes up to `band_hz`."""

    def __init__(self, from_hz: int, to_hz: int, band_hz: float = math.inf, half_length_s: float = 0.0015) -> None:
        self.delay_s = half_length_s
        common = math.gcd(from_hz, to_hz)
        self._up, self._down = to_hz // common, from_hz // common
        cutoff_hz = min(band_hz, 0.46 * min(from_hz, to_hz))
        taps = math.ceil(2 * half_length_s * from_hz) + 1
        self._phases = np.empty((self._up, taps), np.float32)
        for phase, weights in enumerate(self._phases):
            times = (np.arange(taps)[::-1] + phase / self._up) / from_hz - half_length_s
            window = np.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (times / half_length_s) ** 2, 0)))
            weights[:] = np.sinc(2 * cutoff_hz * times) * window
            weights /= weights.sum()
        self.reset()

    def reset(self) -> None:
        self._history = silence(self._phases.shape[1] - 1)
        self._position = 0

    def process(self, block: Samples) -> Samples:
        signal = np.concatenate([self._history, block])
        span = len(block) * self._up
        output = silence(max(0, -((self._position - span) // self._down)))
        _convolve(signal, self._phases, self._position, self._down, output)
        self._position += len(output) * self._down - span
        self._history = signal[len(block) :].copy()
        return output

"""Noise that follows the speech, after Hashimoto, Yamagishi and Echizen."""

import math
from collections.abc import Sequence

import numpy as np

from voiceveil.dsp.graph import Memory, Samples, silence
from voiceveil.dsp.jit import kernel

LOW_HZ, HIGH_HZ, SNR_DB = 1_000, 6_000, 10
_FOLLOW_S = 0.03


@kernel
def _mix_bands(white: Samples, taps: Samples, amplitudes: Samples) -> Samples:
    output = np.zeros(len(amplitudes), np.float32)
    for start in range(0, len(output), 512):
        sums = output[start : start + 512]
        for band, weights in enumerate(taps):
            noise = np.zeros(len(sums), np.float32)
            for tap, weight in enumerate(weights):
                window = white[start + tap :]
                for index in range(len(sums)):
                    noise[index] += window[index] * weight
            for index in range(len(sums)):
                sums[index] += noise[index] * amplitudes[start + index, band]
    return output


class BandNoise:
    """White noise, split into the bands between `edges_hz`, each of unit power.

    Noise that is known, or heard twice, can be subtracted. So each reset draws new noise, unless there is a `seed`.
    """

    def __init__(self, rate_hz: int, edges_hz: Sequence[float], filter_s: float, seed: int | None = None) -> None:
        self._seed = seed
        half = round(filter_s * rate_hz / 2)
        times, edges = np.arange(-half, half + 1) / rate_hz, np.minimum(edges_hz, rate_hz / 2)[:, None]
        taps = np.diff(edges * np.sinc(2 * edges * times), axis=0) * np.hamming(len(times))
        self._taps = (taps / np.linalg.norm(taps, axis=1, keepdims=True)).astype(np.float32)
        self.reset()

    def reset(self) -> None:
        self._random = np.random.default_rng(self._seed)
        self._white = silence(self._taps.shape[1] - 1)

    def make(self, amplitudes: Samples) -> Samples:
        """`amplitudes` is (samples, bands)."""
        white = np.concatenate([self._white, self._random.standard_normal(len(amplitudes), np.float32)])
        self._white = white[len(amplitudes) :].copy()
        return _mix_bands(white, self._taps, amplitudes)


@kernel
def _follow(block: Samples, smoothing: float, gain: float, memory: Memory) -> Samples:
    amplitudes = np.empty((len(block), 1), np.float32)
    for index, sample in enumerate(block):
        memory[0] += smoothing * (sample * sample - memory[0])
        if memory[0] < 1e-14:
            memory[0] = 0
        amplitudes[index, 0] = gain * math.sqrt(memory[0])
    return amplitudes


class Masker:
    """y = x + 10^(-snr/20) * rms(x) * n, where n is band-passed white noise of unit power."""

    delay_s = 0.0

    def __init__(self, rate_hz: int) -> None:
        self._noise = BandNoise(rate_hz, (LOW_HZ, HIGH_HZ), 0.004)
        self._smoothing = 1 / (_FOLLOW_S * rate_hz)
        self.reset()

    def reset(self) -> None:
        self._noise.reset()
        self._power = np.zeros(1)

    def process(self, block: Samples) -> Samples:
        return block + self._noise.make(_follow(block, self._smoothing, 10 ** (-SNR_DB / 20), self._power))

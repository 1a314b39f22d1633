"""Keeps the output within full scale."""

import math

import numpy as np

from voiceveil.dsp.graph import Memory, Samples
from voiceveil.dsp.jit import kernel

CEILING = 0.98
_RELEASE_S = 0.1


@kernel
def _limit(block: Samples, release: float, memory: Memory) -> Samples:
    output = np.empty_like(block)
    for index, sample in enumerate(block):
        memory[0] = max(abs(sample), memory[0] * release, CEILING)
        output[index] = sample * CEILING / memory[0]
    return output


class Limiter:
    """y = x * ceiling / max(ceiling, peak), where peak rises at once and falls over 100 ms."""

    delay_s = 0.0

    def __init__(self, rate_hz: int) -> None:
        self._release = math.exp(-1 / (_RELEASE_S * rate_hz))
        self.reset()

    def process(self, block: Samples) -> Samples:
        return _limit(block, self._release, self._peak)

    def reset(self) -> None:
        self._peak = np.zeros(1)

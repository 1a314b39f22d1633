"""Brings any microphone to the band and the level that the encoder was trained on."""

import math

import numpy as np

from voiceveil.dsp.frames import RATE_HZ
from voiceveil.dsp.graph import Chain, Memory, Samples
from voiceveil.dsp.jit import kernel
from voiceveil.dsp.resample import Resampler

_BAND_HZ = 7_600
_TARGET_RMS = 0.15
_START_POWER = 10 ** (-45 / 10)
_LOWEST_POWER = 10 ** (-62 / 10)
_RELEASE_DB_PER_S = 3
_RELEASE = 10 ** (-_RELEASE_DB_PER_S / 10 / RATE_HZ)
_SMOOTHING = 1 / (0.03 * RATE_HZ)


@kernel
def _block_offset(block: Samples, pole: float, memory: Memory) -> Samples:
    output = np.empty_like(block)
    for index, sample in enumerate(block):
        # Starting from the first sample spares the stream a thump as large as its offset.
        offset = sample if memory[1] == 0 else pole * memory[0] + (1 - pole) * sample
        memory[0], memory[1] = offset if abs(offset) > 1e-15 else 0, 1
        output[index] = sample - offset
    return output


class OffsetBlocker:
    """y = x - lowpass(x), with the corner at 20 Hz."""

    delay_s = 0.0

    def __init__(self, rate_hz: int) -> None:
        self._pole = math.exp(-2 * math.pi * 20 / rate_hz)
        self.reset()

    def process(self, block: Samples) -> Samples:
        return _block_offset(block, self._pole, self._memory)

    def reset(self) -> None:
        self._memory = np.zeros(2)


@kernel
def _level(block: Samples, memory: Memory) -> Samples:
    output = np.empty_like(block)
    for index, sample in enumerate(block):
        memory[0] += _SMOOTHING * (sample * sample + 1e-20 - memory[0])
        memory[1] = max(memory[0], memory[1] * _RELEASE, _LOWEST_POWER)
        output[index] = min(1.0, max(-1.0, sample * _TARGET_RMS / math.sqrt(memory[1])))
    return output


class Leveller:
    """y = target * x / sqrt(peak), where peak holds the 30 ms power's maximum and falls by 3 dB a second."""

    delay_s = 0.0

    def __init__(self) -> None:
        self.reset()

    def process(self, block: Samples) -> Samples:
        return _level(block, self._memory)

    def reset(self) -> None:
        self._memory = np.array([0.0, _START_POWER])


def conditioner(rate_hz: int) -> Chain:
    """Brings a stream to the encoder's rate and band. The encoder levels it, after it has noted how loud it was."""
    return Chain(OffsetBlocker(rate_hz), Resampler(rate_hz, RATE_HZ, _BAND_HZ))

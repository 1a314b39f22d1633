"""Hears the acoustics of a place in some seconds of sound."""

import math
from dataclasses import dataclass

import numpy as np

from voiceveil.dsp.acoustics import OCTAVES_HZ
from voiceveil.dsp.filterbank import log_mel
from voiceveil.dsp.graph import Memory, Samples
from voiceveil.models.runtime import ASSETS, load_model

# The model's outputs. Decibels come in tens.
LOG_RT60, LOG_RT60_ERROR, SNR, DIRECT, OTHERS, SPEAKING = range(6)
OCTAVE_SNRS = slice(6, 6 + len(OCTAVES_HZ))
OUTPUT_COUNT = OCTAVE_SNRS.stop


@dataclass(frozen=True)
class Acoustics:
    """All but the last three describe the main talker, and mean nothing unless `speaking` is likely.

    `rt60_error` is the expected error as a share of `rt60_s`, and `direct_db` the direct sound over the reverberation.
    """

    rt60_s: float
    rt60_error: float
    snr_db: float
    direct_db: float
    octave_snrs_db: Memory
    others: float
    speaking: float
    level_db: float


def measure_room(audio: Samples) -> Acoustics:
    """`audio` is 3 to 15 s at 16 kHz."""
    values = load_model(ASSETS / "room.onnx").run(None, {"bands": log_mel(audio)[None]})[0][0].astype(float)
    others, speaking = (1 + np.tanh(values[[OTHERS, SPEAKING]] / 2)) / 2
    powers = audio[: len(audio) // 1600 * 1600].reshape(-1, 1600).var(1)
    return Acoustics(
        rt60_s=math.exp(values[LOG_RT60]),
        rt60_error=math.exp(values[LOG_RT60_ERROR]),
        snr_db=float(10 * values[SNR]),
        direct_db=float(10 * values[DIRECT]),
        octave_snrs_db=10 * values[OCTAVE_SNRS],
        others=float(others),
        speaking=float(speaking),
        level_db=10 * math.log10(np.quantile(powers, 0.95) + 1e-20),
    )

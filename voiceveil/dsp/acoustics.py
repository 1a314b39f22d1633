"""How well words carry through a room: the speech transmission index of IEC 60268-16."""

import math

import numpy as np

from voiceveil.dsp.graph import Memory
from voiceveil.dsp.jit import kernel

OCTAVES_HZ = (125, 250, 500, 1_000, 2_000, 4_000, 8_000)
MODULATIONS_HZ = np.array([0.63, 0.8, 1, 1.25, 1.6, 2, 2.5, 3.15, 4, 5, 6.3, 8, 10, 12.5])
PRIVATE_INDEX = 0.2
NEAREST_M, FARTHEST_M = 0.1, 30.0
_WEIGHTS = np.array([0.085, 0.127, 0.230, 0.233, 0.309, 0.224, 0.173])
_REDUNDANCIES = np.array([0.085, 0.078, 0.065, 0.011, 0.047, 0.095])


@kernel
def transmission_index(modulation: Memory) -> float:
    """From the share of each modulation that arrives, shaped (OCTAVES_HZ, MODULATIONS_HZ)."""
    kept = np.minimum(np.maximum(modulation, 1e-6), 1 - 1e-6)
    apparent_snr_db = np.minimum(np.maximum(10 * np.log10(kept / (1 - kept)), -15), 15)
    bands = (apparent_snr_db.sum(1) / len(MODULATIONS_HZ) + 15) / 30
    return float((_WEIGHTS * bands).sum() - (_REDUNDANCIES * np.sqrt(bands[:-1] * bands[1:])).sum())


@kernel
def index_at(listener_m: float, microphone_m: float, critical_m: float, rt60_s: float, snrs_db: Memory) -> float:
    """The index at a listener, from each octave's SNR at the microphone.

    Direct sound falls as 1/d², and equals the reverberation at `critical_m`. That falls as exp(-0.04 d / rt60), after
    Barron, and smears each modulation F by 1 / (1 + 2πiF rt60 / 13.8). The noise is the same everywhere.
    """
    direct, diffuse = (critical_m / listener_m) ** 2, math.exp(-0.04 * listener_m / rt60_s)
    at_microphone = (critical_m / microphone_m) ** 2 + math.exp(-0.04 * microphone_m / rt60_s)
    arriving = np.abs(direct + diffuse / (1 + 2j * math.pi * MODULATIONS_HZ * rt60_s / 13.8))
    return transmission_index(np.outer(1 / (direct + diffuse + at_microphone / 10 ** (snrs_db / 10)), arriving))


def critical_distance_m(microphone_m: float, direct_db: float, rt60_s: float) -> float:
    """What the direct sound's lead at the microphone implies, drawn towards that of a usual room.

    The lead is hard to hear when it is large, so the usual room counts for more then.
    """
    trust = 0.7 if direct_db < 10 else 0.4
    return float((microphone_m * 10 ** (direct_db / 20)) ** trust * (0.75 * rt60_s**-0.2) ** (1 - trust))


def privacy_distance_m(microphone_m: float, direct_db: float, rt60_s: float, snrs_db: Memory) -> float:
    """Where the index falls to PRIVATE_INDEX (ISO 3382-3), or FARTHEST_M if it never does."""
    critical_m = critical_distance_m(microphone_m, direct_db, rt60_s)
    for listener_m in np.geomspace(NEAREST_M, FARTHEST_M, 100):
        if index_at(listener_m, microphone_m, critical_m, rt60_s, snrs_db) < PRIVATE_INDEX:
            return float(listener_m)
    return FARTHEST_M

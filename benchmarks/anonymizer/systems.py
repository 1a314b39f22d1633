"""voiceveil's levels, and the voice changers that they are measured beside."""

import functools
from collections.abc import Callable

import numpy as np
import parselmouth
import scipy.linalg
import scipy.signal

import voiceveil
from benchmarks.material.corpus import RATE_HZ
from benchmarks.material.distortions import through_opus
from voiceveil.keeps import KEEPS
from voiceveil.voices import drawn

_RANDOM = np.random.default_rng(0)


def pitch_shift(audio: np.ndarray) -> np.ndarray:
    """Praat's change of gender: formants up by a tenth, and the median pitch to 170 Hz."""
    sound = parselmouth.Sound(audio.astype(float), RATE_HZ)
    return parselmouth.praat.call(sound, "Change gender", 60, 500, 1.1, 170, 1, 1).values[0]


def mcadams(audio: np.ndarray) -> np.ndarray:
    """Patino and others: each LPC pole's angle is raised to a power, drawn from 0.5 to 0.9 for each utterance."""
    power, size, order = _RANDOM.uniform(0.5, 0.9), 320, 20
    window, output = np.sqrt(scipy.signal.get_window("hann", size)), np.zeros(len(audio))
    for start in range(0, len(audio) - size, size // 2):
        frame = audio[start : start + size] * window
        lags = np.correlate(frame, frame, "full")[size - 1 : size + order] + np.eye(order + 1)[0] * 1e-9
        predictor = np.append(1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]))
        poles = np.roots(predictor).astype(complex)
        angles = np.sign(poles.imag) * np.abs(np.angle(poles)) ** power
        moved = np.where(poles.imag == 0, poles, np.abs(poles) * np.exp(1j * angles))
        output[start : start + size] += scipy.signal.lfilter(predictor, np.poly(moved).real, frame) * window
    return output * np.abs(audio).max() / np.abs(output).max()


def _drawn() -> str:
    return drawn(_RANDOM.bytes(4))


SYSTEMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "untouched": lambda audio: audio,
    "pitch-shift": pitch_shift,
    "mcadams": mcadams,
    "mask": lambda audio: voiceveil.anonymize(audio, RATE_HZ, "mask"),
    "veil": lambda audio: voiceveil.anonymize(audio, RATE_HZ),
    "words": lambda audio: voiceveil.anonymize(audio, RATE_HZ, "words"),
}
SYSTEMS |= {f"keep-{name}": functools.partial(voiceveil.anonymize, rate=RATE_HZ, keep=name) for name in KEEPS}
SYSTEMS["veil-opus"] = lambda audio: through_opus(SYSTEMS["veil"](audio))
# The published settings, with a voice drawn for each utterance.
SYSTEMS["random"] = lambda audio: voiceveil.anonymize(audio, RATE_HZ, voice=_drawn())
SYSTEMS["random-keep-sex"] = lambda audio: voiceveil.anonymize(audio, RATE_HZ, voice=_drawn(), keep="sex")
SYSTEMS["random-keep-timbre"] = lambda audio: voiceveil.anonymize(audio, RATE_HZ, voice=_drawn(), keep="timbre")

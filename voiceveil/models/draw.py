"""Gives each call a made-up accent, which covers what the codes keep of the speaker's own."""

import math

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.graph import Samples
from voiceveil.models.codes import CODE_WIDTH

WAVE_COUNT = 48
# How fast the shift changes with the code, and with its motion. A rougher draw costs more words for the same cover.
CODE_FREQUENCY, MOTION_FREQUENCY = 0.6, 0.25
# More of it makes two calls harder to link, and costs words.
STRENGTH = 0.5
# How early or late a sound usually is. More covers the lengths of sounds better, and sounds rougher.
_LAG_CODES = 0.4
_TRIAL_COUNT = 256
# How far the melody's log range and its middle move. How much a speaker's pitch swings would link calls by itself.
_MELODY_RANGE, _MELODY_MIDDLE = 0.45, 0.35


class Draw:
    """A smooth random function of the code: sin(code · A + motion · B + phase) · C, in random Fourier features.

    It moves each sound, and makes it early or late, in the same way for the whole call. Noise that changed within a
    call would average out. Without a `seed`, it comes from the system's randomness.
    """

    def __init__(self, seed: int | None = None) -> None:
        rng = np.random.default_rng(seed)
        frequencies = np.repeat([CODE_FREQUENCY, MOTION_FREQUENCY], CODE_WIDTH)[:, None] / math.sqrt(CODE_WIDTH)
        self._frequencies = frequencies * rng.normal(size=(2 * CODE_WIDTH, WAVE_COUNT))
        self._phases = rng.uniform(0, 2 * math.pi, WAVE_COUNT)
        amplitudes = rng.normal(size=(WAVE_COUNT, CODE_WIDTH + 1))
        # Every draw is equally strong, so that no call is left bare or garbled by bad luck.
        shifts = self._waves(rng.normal(size=(_TRIAL_COUNT, 2 * CODE_WIDTH))) @ amplitudes
        self._shifts = amplitudes[:, :-1] * STRENGTH / np.sqrt(np.mean(shifts[:, :-1] ** 2))
        self._lags = amplitudes[:, -1:] * _LAG_CODES / np.sqrt(np.mean(shifts[:, -1] ** 2))
        self._range = math.exp(rng.uniform(-_MELODY_RANGE, _MELODY_RANGE))
        self._middle = rng.uniform(-_MELODY_MIDDLE, _MELODY_MIDDLE)
        self._last: Samples = np.zeros((1, CODE_WIDTH), np.float32)

    def _waves(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(np.sin(points @ self._frequencies + self._phases))

    def disguise(self, numbers: Samples) -> Samples:
        """(codes, CODE_WIDTH), in the order of time."""
        motion = numbers - np.concatenate([self._last, numbers[:-1]])
        self._last = numbers[-1:]
        waves = self._waves(np.hstack([numbers, motion]))
        return np.asarray(numbers + waves @ self._shifts - waves @ self._lags * motion, np.float32)

    def disguise_melody(self, pitches: Samples) -> Samples:
        return np.asarray(self._range * pitches + self._middle, np.float32)

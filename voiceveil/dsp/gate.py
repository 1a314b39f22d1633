"""Decides whether somebody is speaking, and whether it is the user or somebody far away."""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.frames import STEP_S
from voiceveil.dsp.graph import Samples

# Log odds of speech.
_OPEN_ABOVE, _HOLD_ABOVE = 2.0, -0.7
_HOLD_FRAMES = 60

# Against the user's usual peaks. The loudest syllables of a talker who is 30 dB down reach -22 dB, and the weakest of
# the user's soft words fall as low, so a stronger syllable holds the gate open for them.
_OPENS_DB, _HOLDS_DB, _HOLD_S = -21, -27, 0.8
_PEAK_S, _RISE_S, _FALL_S = 0.4, 1.0, 20.0
# So that the user is heard again after turning the microphone far down.
_FORGET_DB_PER_S = 1 / 60


class SpeechGate:
    """Takes strong evidence to open, then little to stay open, so that soft sounds within speech are kept."""

    def __init__(self) -> None:
        self.reset()

    def decide(self, log_odds: Samples) -> NDArray[np.bool_]:
        """A sure frame also opens the gate for the frames before it in its step, which keeps a word's beginning."""
        if log_odds.max() > _OPEN_ABOVE:
            self._frames_left = _HOLD_FRAMES
        is_open = self._frames_left > 0
        self._frames_left = max(0, self._frames_left - len(log_odds))
        return (log_odds > _HOLD_ABOVE) & is_open

    def reset(self) -> None:
        self._frames_left = 0


class BystanderGate:
    """Takes the loudest talker for the user, and shuts on speech whose peaks stay far under theirs."""

    def __init__(self) -> None:
        self._held_s = _HOLD_S
        self.reset()
        self.forget_user()

    def is_user(self, step: Samples, is_speech: bool) -> bool:
        self._levels_db.append(10 * math.log10(float(step @ step) / len(step) + 1e-12))
        peak_db = max(self._levels_db)
        self._user_db -= _FORGET_DB_PER_S * STEP_S
        if peak_db < self._user_db + _OPENS_DB:
            self._held_s += STEP_S
            return peak_db > self._user_db + _HOLDS_DB and self._held_s < _HOLD_S
        self._held_s = 0.0
        if is_speech:
            # The first speech sets the level. After that it moves too slowly for one shout to shut the user out.
            self._speech_s += STEP_S
            memory_s = _RISE_S if peak_db > self._user_db else _FALL_S
            self._user_db += (peak_db - self._user_db) * STEP_S / min(memory_s, self._speech_s)
        return True

    def reset(self) -> None:
        self._levels_db: deque[float] = deque(maxlen=round(_PEAK_S / STEP_S))
        self._held_s = _HOLD_S

    def forget_user(self) -> None:
        self._user_db, self._speech_s = -150.0, 0.0

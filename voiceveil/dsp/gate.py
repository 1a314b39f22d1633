"""Decides, frame by frame, whether somebody is speaking."""

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.graph import Samples

_OPEN_ABOVE = 0.8
_HOLD_ABOVE = 0.25
_HOLD_FRAMES = 60


class SpeechGate:
    """Takes strong evidence to open, then little to stay open, so that soft sounds within speech are kept."""

    def __init__(self) -> None:
        self.reset()

    def decide(self, speech_probabilities: Samples) -> NDArray[np.bool_]:
        """A sure frame also opens the gate for the frames before it in its step, which keeps a word's beginning."""
        if speech_probabilities.max() > _OPEN_ABOVE:
            self._frames_left = _HOLD_FRAMES
        is_open = self._frames_left > 0
        self._frames_left = max(0, self._frames_left - len(speech_probabilities))
        return (speech_probabilities > _HOLD_ABOVE) & is_open

    def reset(self) -> None:
        self._frames_left = 0

"""The content codes: all that crosses from the microphone to the output at the `veil` level.

Each 20 ms has a few coarse numbers that the encoder learnt for the sounds of speech, and a tone, which says whether
the pitch is above or below the speaker's usual one. Each 10 ms says whether anybody speaks.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.dsp.graph import Samples

CODE_WIDTH = 6
FRAMES_PER_CODE = 2
CODES_PER_STEP = FRAMES_PER_STEP // FRAMES_PER_CODE
# The numbers have unit variance, and the pitch is in units of the speaker's own spread.
LARGEST_LEVEL, LEVEL_STEP = 5, 0.5
LARGEST_TONE, TONE_STEP = 2, 0.9


@dataclass(frozen=True)
class Codes:
    """One step: `levels` is (CODES_PER_STEP, CODE_WIDTH), `tones` has one for each code, `speaking` for each frame."""

    levels: NDArray[np.int8]
    tones: NDArray[np.int8]
    speaking: NDArray[np.bool_]

    @property
    def is_silent(self) -> bool:
        return not self.speaking.any()

    def rows(self) -> Samples:
        """What the voice model reads."""
        return np.hstack([self.levels * np.float32(LEVEL_STEP), self.speaking.reshape(-1, FRAMES_PER_CODE)])


def quantize(numbers: Samples, pitches: Samples, speaking: NDArray[np.bool_]) -> Codes:
    """Where nobody is `speaking`, all is zero, so the codes say nothing of the room."""
    is_heard = np.asarray(speaking.reshape(-1, FRAMES_PER_CODE).any(1))
    levels = np.rint(numbers / LEVEL_STEP).clip(-LARGEST_LEVEL, LARGEST_LEVEL) * is_heard[:, None]
    tones = np.rint(pitches / TONE_STEP).clip(-LARGEST_TONE, LARGEST_TONE) * is_heard
    return Codes(levels.astype(np.int8), tones.astype(np.int8), speaking)

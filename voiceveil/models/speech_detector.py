"""Tells speech from other sound, by the anonymizer's own encoder."""

import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.dsp.frames import FRAME_S, STEP_S, STEP_SAMPLES
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.leveller import conditioner
from voiceveil.dsp.steps import StepCutter
from voiceveil.models.encoder import LOOKAHEAD_FRAMES, Analyzer


class SpeechDetector:
    def __init__(self) -> None:
        self._conditioner, self._steps, self._analyzer = conditioner(RATE_HZ), StepCutter(STEP_SAMPLES), Analyzer()

    def reset(self) -> None:
        for part in (self._conditioner, self._steps, self._analyzer):
            part.reset()

    def hears_speech(self, block: Samples) -> NDArray[np.bool_]:
        """For each 10 ms frame that this 16 kHz block completes. They run LOOKAHEAD_FRAMES behind the audio."""
        steps = self._steps.cut(self._conditioner.process(block))
        return np.array([self._analyzer.step(step).speaking for step in steps], bool).ravel()


def speech_frames(blocks: Iterable[Samples]) -> NDArray[np.bool_]:
    """Whether each 10 ms of a 16 kHz recording is speech."""
    detector, tail = SpeechDetector(), silence(round((LOOKAHEAD_FRAMES * FRAME_S + 1.5 * STEP_S) * RATE_HZ))
    frames = [detector.hears_speech(block) for block in itertools.chain(blocks, [tail])]
    return np.concatenate(frames)[LOOKAHEAD_FRAMES:]

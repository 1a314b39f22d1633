"""Tells speech from other sound, by the anonymizer's own encoder."""

import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.dsp.frames import FRAME_S, FRAMES_PER_STEP, STEP_SAMPLES
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.leveller import conditioner
from voiceveil.models.codes import SILENCE
from voiceveil.models.encoder import LOOKAHEAD_FRAMES, Encoder

STEP_S = FRAMES_PER_STEP * FRAME_S


class SpeechDetector:
    def __init__(self) -> None:
        self._conditioner, self._encoder = conditioner(RATE_HZ), Encoder()
        self._waiting = silence(0)

    def reset(self) -> None:
        self._conditioner.reset()
        self._encoder.reset()
        self._waiting = silence(0)

    def hears_speech(self, block: Samples) -> NDArray[np.bool_]:
        """For each 10 ms frame that this 16 kHz block completes. They run LOOKAHEAD_FRAMES behind the audio."""
        heard = np.concatenate([self._waiting, self._conditioner.process(block)])
        steps, self._waiting = np.split(heard, [len(heard) - len(heard) % STEP_SAMPLES])
        frames = [self._encoder.step(step).states[:, 0] != SILENCE for step in steps.reshape(-1, STEP_SAMPLES)]
        return np.array(frames, bool).ravel()


def speech_frames(blocks: Iterable[Samples]) -> NDArray[np.bool_]:
    """Whether each 10 ms of a 16 kHz recording is speech."""
    detector, tail = SpeechDetector(), silence(RATE_HZ // 8)
    return np.concatenate([detector.hears_speech(block) for block in itertools.chain(blocks, [tail])])[
        LOOKAHEAD_FRAMES:
    ]

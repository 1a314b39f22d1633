"""Hears 40 ms of audio at a time, and gives its content codes."""

from pathlib import Path

import numpy as np

from voiceveil.dsp.gate import SpeechGate
from voiceveil.dsp.graph import Samples
from voiceveil.models.codes import SILENCE, Codes, quantize
from voiceveil.models.runtime import ASSETS, StreamingModel

LOOKAHEAD_FRAMES = 6
_PARTS = ("ear", "context", "classifier")


class Encoder:
    def __init__(self, folder: Path = ASSETS) -> None:
        self._parts = [StreamingModel(folder / f"{name}.onnx") for name in _PARTS]
        self._gate = SpeechGate()

    def step(self, audio: Samples) -> Codes:
        """The codes of four frames, the last of which ended LOOKAHEAD_FRAMES before the end of `audio`."""
        values = audio
        for part in self._parts:
            values = part.step(values)
        if not np.isfinite(values).all():
            raise FloatingPointError("the encoder gave a value that is not a number")
        return quantize(values, self._gate.decide(1 - np.exp(values[:, SILENCE])))

    def reset(self) -> None:
        self._gate.reset()
        for part in self._parts:
            part.reset()

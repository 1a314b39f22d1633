"""Hears 40 ms of audio at a time, and gives its content codes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.frames import STEP_S
from voiceveil.dsp.gate import BystanderGate, SpeechGate
from voiceveil.dsp.graph import Samples
from voiceveil.dsp.leveller import Leveller
from voiceveil.models.codes import CODE_WIDTH, Codes, quantize
from voiceveil.models.draw import Draw
from voiceveil.models.runtime import ASSETS, StreamingModel

NETWORKS = ("frontend", "transformer", "head")
LOOKAHEAD_FRAMES = 11
# A shorter pause would give one call many draws, which an attacker could average.
PAUSE_THAT_ENDS_A_CALL_S = 300


class Heard(NamedTuple):
    """The codes before their draw and rounding. They say more of the speaker, so they stay on the device."""

    numbers: Samples
    pitches: Samples
    speaking: NDArray[np.bool_]


class Analyzer:
    """The encoder's networks, and the gate that tells speech from other sound."""

    def __init__(self) -> None:
        self._leveller, self._gate = Leveller(), SpeechGate()
        self._networks = [StreamingModel(ASSETS / f"{name}.onnx") for name in NETWORKS]

    def step(self, audio: Samples) -> Heard:
        """Four frames, the last of which ended LOOKAHEAD_FRAMES before the end of `audio`."""
        rows = self._leveller.process(audio)
        for network in self._networks:
            rows = network.step(rows)
        if not np.isfinite(rows).all():
            raise FloatingPointError("the encoder gave a value that is not a number")
        return Heard(rows[:, :CODE_WIDTH], rows[:, -1], self._gate.decide(rows[:, CODE_WIDTH:-1].ravel()))

    def reset(self) -> None:
        self._leveller.reset()
        self._gate.reset()
        for network in self._networks:
            network.reset()


class Encoder:
    """Each call has a new draw. With a `seed`, the draw is always the same."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed, self._analyzer, self._bystanders = seed, Analyzer(), BystanderGate()
        self._silent_steps = 0
        self.start_call()

    def step(self, audio: Samples) -> Codes:
        numbers, pitches, speaking = self._analyzer.step(audio)
        speaking &= self._bystanders.is_user(audio, bool(speaking.any()))
        self._silent_steps = 0 if speaking.any() else self._silent_steps + 1
        if self._silent_steps == round(PAUSE_THAT_ENDS_A_CALL_S / STEP_S):
            self._draw = Draw(self._seed)
        return quantize(self._draw.disguise(numbers), self._draw.disguise_melody(pitches), speaking)

    def reset(self) -> None:
        """Forgets the audio. The call goes on, as after a mute, with its draw and its user's loudness."""
        self._analyzer.reset()
        self._bystanders.reset()

    def start_call(self) -> None:
        self._bystanders.forget_user()
        self._draw, self._silent_steps = Draw(self._seed), 0

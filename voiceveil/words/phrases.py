"""Cuts a stream into phrases, wherever the anonymizer's encoder hears speech."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.dsp.frames import STEP_S
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.steps import StepCutter
from voiceveil.models.speech_detector import SpeechDetector

_STEP_SAMPLES = round(STEP_S * RATE_HZ)
_LEAD_STEPS, _TRAIL_STEPS, _FEWEST_STEPS = 10, 6, 4


@dataclass(frozen=True)
class Phrase:
    audio: Samples
    start_s: float

    @property
    def duration_s(self) -> float:
        return len(self.audio) / RATE_HZ

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s


@dataclass(frozen=True)
class Pace:
    """A pause of `pause_s` ends a phrase. From half of `longest_s` on, ever shorter ones will do."""

    pause_s: float
    longest_s: float


LIVE, RECORDED = Pace(0.4, 12), Pace(1.5, 26)


class PhraseCutter:
    def __init__(self, pace: Pace) -> None:
        self._pace, self._detector = pace, SpeechDetector()
        self.reset()

    def reset(self) -> None:
        self._detector.reset()
        self._cutter, self._first_step = StepCutter(_STEP_SAMPLES), 0
        self._steps: list[Samples] = []
        self._spoken_steps = self._silent_steps = 0

    def add(self, block: Samples) -> Iterator[Phrase]:
        for step in self._cutter.cut(block):
            self._steps.append(step)
            speaking = self._detector.hears_speech(step).any()
            self._spoken_steps += int(speaking)
            self._silent_steps = 0 if speaking else self._silent_steps + 1
            haste = min(1, 2 - 2 * len(self._steps) * STEP_S / self._pace.longest_s)
            if not self._spoken_steps:
                self._drop(len(self._steps) - _LEAD_STEPS)
            elif haste <= 0 or self._silent_steps * STEP_S >= self._pace.pause_s * haste**2 - 1e-9:
                yield from self._cut()

    def finish(self) -> Iterator[Phrase]:
        yield from self.add(silence(_TRAIL_STEPS * _STEP_SAMPLES))
        yield from self._cut()

    def _cut(self) -> Iterator[Phrase]:
        count = len(self._steps) - max(0, self._silent_steps - _TRAIL_STEPS)
        if self._spoken_steps >= _FEWEST_STEPS:
            yield Phrase(np.concatenate(self._steps[:count]), self._first_step * STEP_S)
        self._drop(count)
        self._spoken_steps = 0

    def _drop(self, count: int) -> None:
        self._first_step += max(0, count)
        del self._steps[: max(0, count)]


def phrases_of(blocks: Iterable[Samples]) -> Iterator[Phrase]:
    """Of a 16 kHz recording."""
    cutter = PhraseCutter(RECORDED)
    for block in blocks:
        yield from cutter.add(block)
    yield from cutter.finish()

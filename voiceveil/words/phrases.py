"""Cuts a stream into phrases, wherever the anonymizer's encoder hears speech."""

import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.dsp.frames import FRAME_S, STEP_S
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.steps import StepCutter
from voiceveil.models.encoder import LOOKAHEAD_FRAMES
from voiceveil.models.speech_detector import SpeechDetector

_STEP_SAMPLES = round(STEP_S * RATE_HZ)
_LEAD_STEPS, _TRAIL_STEPS, _FEWEST_STEPS = 10, 6, 4


@dataclass(frozen=True)
class Phrase:
    """`spoken_s` has the middle of each 10 ms in which the detector heard speech."""

    audio: Samples
    start_s: float
    spoken_s: tuple[float, ...] = ()

    @property
    def duration_s(self) -> float:
        return len(self.audio) / RATE_HZ

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    def spoken_between(self, start_s: float, end_s: float) -> tuple[float, ...]:
        return self.spoken_s[bisect.bisect(self.spoken_s, start_s) : bisect.bisect(self.spoken_s, end_s)]

    def part(self, start_s: float, end_s: float) -> "Phrase":
        start_s = max(start_s, self.start_s)
        first, last = (round((time_s - self.start_s) * RATE_HZ) for time_s in (start_s, end_s))
        return Phrase(self.audio[first:last], start_s, self.spoken_between(start_s, end_s))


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
        self._spoken_s: list[float] = []
        self._spoken_steps = self._silent_steps = self._frames_heard = 0

    def add(self, block: Samples) -> Iterator[Phrase]:
        for step in self._cutter.cut(block):
            self._steps.append(step)
            frames = self._detector.hears_speech(step)
            self._spoken_s += list((self._frames_heard + np.flatnonzero(frames) - LOOKAHEAD_FRAMES + 0.5) * FRAME_S)
            self._frames_heard += len(frames)
            speaking = frames.any()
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
            yield Phrase(np.concatenate(self._steps[:count]), self._first_step * STEP_S, tuple(self._spoken_s))
        self._drop(count)
        self._spoken_steps, self._spoken_s = 0, []

    def _drop(self, count: int) -> None:
        self._first_step += max(0, count)
        del self._steps[: max(0, count)]


def phrases_of(blocks: Iterable[Samples]) -> Iterator[Phrase]:
    """Of a 16 kHz recording."""
    cutter = PhraseCutter(RECORDED)
    for block in blocks:
        yield from cutter.add(block)
    yield from cutter.finish()

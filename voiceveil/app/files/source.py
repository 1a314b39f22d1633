"""A recording that a job reads several times over."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

from voiceveil.app.audio.reader import open_recording
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.filter import MOST_CHANNELS


class Source:
    """`advance` is told of each further share of the recording that is read, so one reading adds up to 1.

    `duration_s` is exact, and `remarks` whole, once it has been read to its end.
    """

    def __init__(self, path: Path, track: int | None = None, advance: Callable[[float], None] = lambda _: None) -> None:
        self.path, self._track, self.advance = path, track, advance
        with open_recording(path, track) as self.form:
            self.rate_hz, self.channels, self.duration_s = self.form.rate_hz, self.form.channels, self.form.duration_s
        if self.channels > MOST_CHANNELS:
            raise UserError(f"it has {self.channels} channels. Give at most {MOST_CHANNELS}")
        self.remarks: list[str] = []

    def blocks(self) -> Iterator[Samples]:
        count = 0
        with open_recording(self.path, self._track) as recording:
            for block in recording.blocks():
                yield block
                count += len(block)
                self.advance(len(block) / self.rate_hz / (self.duration_s or math.inf))
            self.duration_s, self.remarks = count / self.rate_hz, recording.remarks()

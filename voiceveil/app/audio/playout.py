"""Feeds an output whose clock is not the microphone's, and holds the delay steady."""

import time

import numpy as np

from voiceveil.dsp.graph import Samples, silence
from voiceveil.platform.ports import BLOCK_S, Sink

_LONGEST_BACKLOG_S = 0.06
_SETTLE_S = 0.5


class Playout:
    """Audio that the sink had no room for during a whole half second is surplus, and is dropped."""

    def __init__(self, sink: Sink, rate_hz: int) -> None:
        self._sink, self._rate_hz = sink, rate_hz
        self._backlog = silence(0)
        self._least_backlog = 0
        self._settled_at = self._written_at = time.monotonic()

    @property
    def latency_s(self) -> float:
        return (self._sink.buffer_s or 0) + self._least_backlog / self._rate_hz

    def play(self, samples: Samples) -> bool:
        """Whether the listener got all of it without a gap."""
        now = time.monotonic()
        self._backlog = np.concatenate([self._backlog, samples])
        self._write_some()
        self._least_backlog = min(self._least_backlog, len(self._backlog))
        surplus = max(0, len(self._backlog) - round(_LONGEST_BACKLOG_S * self._rate_hz))
        settles = now - self._settled_at > _SETTLE_S
        # A small surplus, as two clocks drift apart, can wait for a pause in which nobody hears the cut.
        if settles and (self._least_backlog > BLOCK_S * self._rate_hz or not self._backlog.any()):
            surplus = max(surplus, self._least_backlog)
        lost_sound = bool(self._backlog[:surplus].any())
        self._backlog = self._backlog[surplus:]
        if settles:
            self._settled_at, self._least_backlog = now, len(self._backlog)
        ran_dry = self._sink.buffer_s is not None and now - self._written_at > self._sink.buffer_s + BLOCK_S
        self._written_at = now
        return not (lost_sound or ran_dry)

    def play_all(self, samples: Samples) -> None:
        """Waits for room, for input that has no clock of its own."""
        self._backlog = samples
        while self._write_some():
            time.sleep(BLOCK_S / 2)

    def _write_some(self) -> int:
        """Returns the number of samples left."""
        count = min(self._sink.room(), len(self._backlog))
        if count:
            self._sink.write(self._backlog[:count])
            self._backlog = self._backlog[count:]
        return len(self._backlog)

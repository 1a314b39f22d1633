"""What waits to be sent, between the audio thread and the link's clock."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from voiceveil.dsp.graph import Samples
from voiceveil.dsp.steps import StepCutter
from voiceveil.errors import UserError
from voiceveil.link.packets import MUTED, PERIOD_S, Kind, Packet
from voiceveil.treatment import Strength

_MOST_STEPS, _TAIL_STEPS, _MOST_TEXT_PACKETS = 3, 8, 250
_KIND_FOR = {
    Strength.SILENT: Kind.NOTHING,
    Strength.REDACTED: Kind.TEXT,
    Strength.WORDS_ONLY: Kind.TEXT,
    Strength.VOICE_HIDDEN: Kind.CODES,
    Strength.PARTIAL: Kind.OPUS,
    Strength.WEAK: Kind.OPUS,
}


@dataclass(frozen=True)
class Outgoing:
    """A silent packet may be skipped, to make up for lost time."""

    packet: Packet
    is_silent: bool = False


class Outbox:
    """The service's outlet to a link. A `lossless` one slows its input down to the link's pace, and drops nothing."""

    latency_s, tail_s = 0.0, 2 * PERIOD_S

    def __init__(self, rate_hz: int, lossless: bool) -> None:
        if rate_hz % round(1 / PERIOD_S):
            raise UserError(f"The rate {rate_hz} Hz does not divide into steps of 40 ms. Choose 16000 or 48000.")
        self._cutter, self._lossless = StepCutter(round(rate_hz * PERIOD_S)), lossless
        self._kind, self._lock = Kind.NOTHING, threading.Lock()
        self._waiting: deque[Outgoing] = deque()
        self.step_arrived_at, self._ended = -float("inf"), False

    def limit_to(self, strength: Strength) -> None:
        """Drops all that waits, and from now on takes only the kind of packet that fits `strength`."""
        with self._lock:
            self._kind = _KIND_FOR[strength]
            self._waiting.clear()

    def portions(self, block: Samples) -> Iterator[Samples]:
        """Whole steps. The link's rhythm follows when each was complete, which says nothing of the sound in it."""
        for step in self._cutter.cut(block):
            if not self._is_ahead():
                self.step_arrived_at = time.monotonic()
            while self._is_ahead() and self._kind is not Kind.TEXT:
                time.sleep(PERIOD_S / 8)
            yield step

    def _is_ahead(self) -> bool:
        return self._lossless and len(self._waiting) > 1

    def put(self, output: list[Outgoing]) -> bool:
        with self._lock:
            if self._lossless or len(self._waiting) < _MOST_TEXT_PACKETS:
                self._waiting.extend(each for each in output if each.packet.kind is self._kind)
            while len(self._waiting) > _MOST_STEPS and self._kind is not Kind.TEXT:
                self._waiting.popleft()
        return True

    def peak_of(self, output: list[Outgoing]) -> float:
        """The sound is made at the receiver."""
        return 0.0

    def take(self) -> Packet:
        with self._lock:
            # A step that once came late leaves every later one waiting, until a pause makes up for it.
            if len(self._waiting) > 1 and self._waiting[0].is_silent and not self._lossless:
                self._waiting.popleft()
            if self._waiting:
                return self._waiting.popleft().packet
            # On the flag MUTED, the receiver drops the text that it has not read out yet.
            return Packet(flags=0 if self._kind is Kind.TEXT or self._ended else MUTED)

    def drain(self) -> None:
        self._ended = True
        while self._waiting:
            time.sleep(PERIOD_S)
        time.sleep(_TAIL_STEPS * PERIOD_S)

    def close(self) -> None:
        """When the microphone is opened again, no part of an old step may join the new sound."""
        self._cutter.reset()

"""What waits to be sent, between the audio thread and the link's clock."""

import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from voiceveil.dsp.frames import RATE_HZ
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.leveller import conditioner
from voiceveil.dsp.resample import Resampler
from voiceveil.errors import UserError
from voiceveil.filter import Filter, as_samples
from voiceveil.link.opus import OpusEncoder
from voiceveil.link.packets import LEVEL_OF, MUTED, PERIOD_S, Kind, Packet, text_packets
from voiceveil.models.anonymizer import Anonymizer
from voiceveil.models.encoder import Encoder

_MOST_STEPS, _TAIL_STEPS, _MOST_TEXT_PACKETS = 3, 8, 250


class Outbox:
    """A `patient` one slows its input down to the link's pace, and so drops nothing."""

    def __init__(self, rate_hz: int, patient: bool) -> None:
        if rate_hz % round(1 / PERIOD_S):
            raise UserError(f"The rate {rate_hz} Hz does not divide into steps of 40 ms. Choose 16000 or 48000.")
        self._step, self._patient, self._waiting = round(rate_hz * PERIOD_S), patient, silence(0)
        self._level, self._lock = "mute", threading.Lock()
        self._packets: deque[tuple[Packet, bool]] = deque()
        self.step_arrived_at, self._ended = -float("inf"), False

    def carry(self, block: Samples, process: Callable[[Samples], Samples]) -> Samples:
        """Has whole steps processed, and notes when each was complete: that says nothing of the sound in it."""
        self._waiting = np.concatenate([self._waiting, block])
        while len(self._waiting) >= self._step:
            step, self._waiting = np.split(self._waiting, [self._step])
            if not (self._patient and len(self._packets) > 1):
                self.step_arrived_at = time.monotonic()
            while self._patient and len(self._packets) > 1 and self._level != "words":
                time.sleep(PERIOD_S / 8)
            process(step)
        return silence(len(block))

    def set_level(self, level: str) -> None:
        """Nothing of the old level is sent after this."""
        with self._lock:
            self._level = level
            self._packets.clear()

    def post(self, packet: Packet, is_silent: bool) -> None:
        with self._lock:
            if LEVEL_OF[packet.kind] == self._level:
                self._packets.append((packet, is_silent))
            if len(self._packets) > _MOST_STEPS and self._level != "words":
                self._packets.popleft()

    def post_text(self, text: str, voice: str) -> None:
        if len(self._packets) < _MOST_TEXT_PACKETS:
            for packet in text_packets(text, voice):
                self.post(packet, is_silent=False)

    def take(self) -> Packet:
        with self._lock:
            # A step that once came late leaves every later one waiting, until a pause makes up for it.
            if len(self._packets) > 1 and self._packets[0][1] and not self._patient:
                self._packets.popleft()
            return (
                self._packets.popleft()[0]
                if self._packets
                else Packet(flags=MUTED * (self._level != "words" and not self._ended))
            )

    def finish(
        self, tail: Samples, process: Callable[[Samples], Samples], last_phrase: Callable[[], object] | None
    ) -> None:
        """At the input's end: returns once its last word has left."""
        self.carry(np.pad(tail, (0, 2 * self._step)), process)
        if last_phrase:
            last_phrase()
        self._ended = True  # so that the receiver reads out what it has, as it would not after a mute
        while self._packets:
            time.sleep(PERIOD_S)
        time.sleep(_TAIL_STEPS * PERIOD_S)


class CodesStream:
    """The first half of `veil`. It takes whole steps, and posts their codes."""

    def __init__(self, rate_hz: int, voice: str, outbox: Outbox) -> None:
        self._conditioner, self._encoder, self._voice, self._outbox = conditioner(rate_hz), Encoder(), voice, outbox
        self.delay_samples = round(Anonymizer.delay_s * rate_hz)

    def process(self, block: Samples) -> Samples:
        codes = self._encoder.step(self._conditioner.process(as_samples(block)))
        self._outbox.post(Packet(Kind.CODES, self._voice, codes=codes), is_silent=not codes.states.any())
        return silence(len(block))

    def reset(self) -> None:
        self._conditioner.reset()
        self._encoder.reset()


class OpusStream:
    def __init__(self, rate_hz: int, local: Filter, outbox: Outbox) -> None:
        self._filter, self._resampler = local, Resampler(rate_hz, RATE_HZ)
        self._encoder, self._outbox = OpusEncoder(), outbox
        self.delay_samples = local.delay_samples + round(PERIOD_S * rate_hz)

    def process(self, block: Samples) -> Samples:
        step = self._resampler.process(self._filter.process(block))
        for content in self._encoder.encode(step):
            self._outbox.post(Packet(Kind.OPUS, content=content), is_silent=bool(np.abs(step).max() < 0.01))
        return silence(len(block))

    def reset(self) -> None:
        self._filter.reset()
        self._resampler.reset()

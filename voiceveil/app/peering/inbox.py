"""Turns one sender's packets into sound, and holds it just long enough to cover the network's jitter."""

import queue
import threading
from collections.abc import Callable

import numpy as np

from voiceveil.dsp.frames import RATE_HZ, STEP_SAMPLES
from voiceveil.dsp.graph import Samples, silence
from voiceveil.link.opus import OpusDecoder
from voiceveil.link.packets import LAST, LONGEST_TEXT_BYTES, MUTED, Kind, Packet
from voiceveil.link.wire import LinkError
from voiceveil.models.anonymizer import Synthesizer
from voiceveil.voices import DEFAULT_VOICE, VOICES, voice_named
from voiceveil.words.catch_up import catch_up_speed
from voiceveil.words.reader import Reader

_CUSHION, _URGENT, _LONGEST = (round(seconds * RATE_HZ) for seconds in (0.005, 0.12, 0.32))
_SETTLE_SAMPLES, _LONGEST_READING = 2 * RATE_HZ, 30 * RATE_HZ
_QUIET = 0.003


class Inbox:
    """`accept` and `pull` run on different threads."""

    def __init__(self, reader_of: Callable[[str], Reader] | None) -> None:
        self._reader_of, self._lock = reader_of, threading.Lock()
        self._sound, self._reading = silence(_CUSHION), silence(0)
        self._least, self._counted, self._surplus = _LONGEST, 0, 0
        self._drawn = VOICES[DEFAULT_VOICE]
        self._synthesizer = Synthesizer(self._drawn)
        self._opus, self._text, self._mutes = OpusDecoder(), b"", 0
        self._texts: queue.Queue[tuple[int, str, str] | None] = queue.Queue()
        self._reader = threading.Thread(target=self._read_aloud, daemon=True)
        self._reader.start()

    def accept(self, packet: Packet) -> None:
        sound = silence(STEP_SAMPLES)
        if packet.codes:
            self._synthesizer.voice = VOICES.get(packet.voice, self._drawn)
            sound = self._synthesizer.speak(packet.codes)
        elif packet.voice not in VOICES:
            self._drawn = voice_named(packet.voice)
        elif packet.kind == Kind.OPUS:
            sound = self._opus.decode(packet.content)
        elif packet.kind == Kind.TEXT:
            self._take_text(packet)
        with self._lock:
            if packet.kind in (Kind.CODES, Kind.OPUS) or (packet.kind == Kind.NOTHING and packet.flags & MUTED):
                self._mutes, self._reading, self._text = self._mutes + 1, silence(0), b""
            self._sound = np.concatenate([self._sound, sound])[-_LONGEST:]

    def _take_text(self, packet: Packet) -> None:
        self._text += packet.content
        if len(self._text) > LONGEST_TEXT_BYTES:
            raise LinkError(f"A phrase is longer than {LONGEST_TEXT_BYTES} bytes.")
        if packet.flags & LAST:
            if self._texts.qsize() < 8:
                self._texts.put((self._mutes, self._text.decode(errors="ignore"), packet.voice))
            self._text = b""

    def _read_aloud(self) -> None:
        while self._reader_of and (item := self._texts.get()):
            mutes, text, voice = item
            if mutes == self._mutes and len(self._reading) < _LONGEST_READING:
                speed = catch_up_speed(len(self._reading) / RATE_HZ)
                for _, sound in self._reader_of(voice).read(text, RATE_HZ, speed):
                    with self._lock:
                        if mutes == self._mutes:
                            self._reading = np.concatenate([self._reading, sound])

    def close(self) -> None:
        self._texts.put(None)

    def is_done(self) -> bool:
        return not (self._reader.is_alive() or len(self._sound) or len(self._reading))

    def pull(self, count: int) -> Samples:
        """What never had to be drawn on in two seconds is surplus, and is dropped: in a pause, unless it is much."""
        with self._lock:
            cut = min(self._surplus, max(0, len(self._sound) - count))
            if cut and (self._surplus > _URGENT or np.abs(self._sound[: cut + count]).max() < _QUIET):
                self._sound, self._surplus, self._least = (
                    self._sound[cut:],
                    self._surplus - cut,
                    max(0, self._least - cut),
                )
            parts = self._sound[:count], self._reading[:count]
            self._sound, self._reading = self._sound[count:], self._reading[count:]
            self._least, self._counted = min(self._least, len(self._sound)), self._counted + count
            if self._counted >= _SETTLE_SAMPLES:
                self._surplus, self._least, self._counted = max(0, self._least - _CUSHION), _LONGEST, 0
        return np.asarray(np.sum([np.pad(part, (0, count - len(part))) for part in parts], 0), np.float32)

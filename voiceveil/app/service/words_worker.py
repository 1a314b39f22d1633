"""The process that recognizes and reads aloud for the live filter, so that the audio never waits for either.

It reads pickles of (epoch, time, samples) after a first of its WorkerOptions, and writes pickles of Messages.
"""

import os
import pickle
import queue
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO

from voiceveil.dsp.graph import Samples, silence
from voiceveil.errors import explain
from voiceveil.words.catch_up import catch_up_speed
from voiceveil.words.choices import WordsChoices

if TYPE_CHECKING:
    from voiceveil.words.phrases import Phrase

LATE_S = 8
_WAITING_PHRASES = 4


@dataclass(frozen=True)
class WorkerOptions:
    """Without a `voice`, only text comes back. A `lossless` worker drops nothing, however late."""

    choices: WordsChoices
    voice: str | None
    rate_hz: int
    lossless: bool


@dataclass(frozen=True)
class Message:
    """With no text and no problem, a sign of life. `behind_s` is the age of the oldest phrase that is not done."""

    epoch: int = 0
    text: str = ""
    audio: Samples = field(default_factory=lambda: silence(0))
    behind_s: float = 0
    problem: str | None = None


class _Worker:
    def __init__(self, options: WorkerOptions, outlet: BinaryIO) -> None:
        from voiceveil.words.reader import Reader
        from voiceveil.words.scribe import Scribe

        self._options, self._outlet, self._sending = options, outlet, threading.Lock()
        threads = min(4, os.cpu_count() or 1)
        self._scribe = Scribe(options.choices, threads)
        self._reader = Reader(options.choices, options.voice, threads) if options.voice else None
        self._phrases: queue.Queue[tuple[int, float, Phrase]] = queue.Queue(_WAITING_PHRASES * options.lossless)
        self._epoch, self._spoken_until = 0, 0.0
        self._working_on: float | None = None

    def _send(self, message: Message) -> None:
        with self._sending:
            pickle.dump(message, self._outlet)
            self._outlet.flush()

    def send_heartbeats(self) -> None:
        while True:
            self._send(Message(behind_s=time.time() - (self._working_on or time.time())))
            time.sleep(0.2)

    def listen(self, inlet: BinaryIO) -> None:
        from voiceveil.dsp.filterbank import to_model_rate
        from voiceveil.words.phrases import LIVE, PhraseCutter

        cutter, resampler = PhraseCutter(LIVE), to_model_rate(self._options.rate_hz)
        while True:
            epoch, heard_at, block = pickle.load(inlet)
            if epoch != self._epoch:
                self._epoch = epoch
                cutter.reset()
                resampler.reset()
            for phrase in cutter.finish() if block is None else cutter.add(resampler.process(block)):
                self._phrases.put((epoch, heard_at, phrase))
            if block is None:
                self._phrases.join()
                return

    def speak(self) -> None:
        from voiceveil.words.recognizer import Word
        from voiceveil.words.scribe import text_of

        before: list[Word] = []
        while True:
            epoch, self._working_on, phrase = self._phrases.get()
            if epoch == self._epoch and (self._options.lossless or time.time() - self._working_on < LATE_S):
                words, before = self._scribe.write_down(phrase, before)
                self._pass_on(epoch, text_of(words))
            self._working_on = None
            self._phrases.task_done()

    def _pass_on(self, epoch: int, text: str) -> None:
        if not self._reader:
            self._send(Message(epoch, text))
            return
        speed = 1 if self._options.lossless else catch_up_speed(self._spoken_until - time.time())
        for sentence, audio in self._reader.read(text, self._options.rate_hz, speed):
            self._spoken_until = max(self._spoken_until, time.time()) + len(audio) / self._options.rate_hz
            self._send(Message(epoch, sentence, audio))


def main() -> None:
    outlet = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that no library's print lands among the pickles

    def give_up(error: BaseException) -> None:
        from voiceveil.models.hub import EXTRA_ADVICE

        try:
            pickle.dump(Message(problem=EXTRA_ADVICE if isinstance(error, ImportError) else explain(error)), outlet)
            outlet.flush()
        finally:
            os._exit(1)

    threading.excepthook = lambda failure: give_up(failure.exc_value or failure.exc_type())
    if sys.platform != "win32":
        os.nice(5)
    try:
        worker = _Worker(pickle.load(sys.stdin.buffer), outlet)
        for work in (worker.speak, worker.send_heartbeats):
            threading.Thread(target=work, daemon=True).start()
        worker.listen(sys.stdin.buffer)
    except Exception as error:
        give_up(error)
    os._exit(0)

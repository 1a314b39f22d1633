"""The process that recognizes and reads aloud for the live filter, so that the audio never waits for either.

It reads pickles of (epoch, time, samples) after a first of its Orders, and writes pickles of News.
"""

import os
import pickle
import queue
import sys
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

from voiceveil.dsp.graph import Samples
from voiceveil.words.choices import WordsChoices

if TYPE_CHECKING:
    from voiceveil.words.phrases import Phrase

LATE_S = 8
_WAITING_PHRASES = 4


@dataclass(frozen=True)
class Orders:
    """Without a `voice`, only text comes back. A `patient` worker drops nothing, however late."""

    choices: WordsChoices
    voice: str | None
    rate_hz: int
    patient: bool


@dataclass(frozen=True)
class News:
    """With no text and no problem, a sign of life. `behind_s` is the age of the oldest phrase that is not done."""

    epoch: int = 0
    text: str = ""
    audio: Samples | None = None
    behind_s: float = 0
    problem: str | None = None


class _Worker:
    def __init__(self, orders: Orders, outlet: BinaryIO) -> None:
        from voiceveil.words.reader import Reader
        from voiceveil.words.scribe import Scribe

        self._orders, self._outlet, self._telling = orders, outlet, threading.Lock()
        threads = min(4, os.cpu_count() or 1)
        self._scribe = Scribe(orders.choices, threads)
        self._reader = Reader(orders.choices, orders.voice, threads) if orders.voice else None
        self._phrases: queue.Queue[tuple[int, float, Phrase]] = queue.Queue(_WAITING_PHRASES * orders.patient)
        self._epoch, self._spoken_until = 0, 0.0
        self._working_on: float | None = None

    def _tell(self, news: News) -> None:
        with self._telling:
            pickle.dump(news, self._outlet)
            self._outlet.flush()

    def beat(self) -> None:
        while True:
            self._tell(News(behind_s=time.time() - (self._working_on or time.time())))
            time.sleep(0.2)

    def listen(self, inlet: BinaryIO) -> None:
        from voiceveil.dsp.filterbank import to_model_rate
        from voiceveil.words.phrases import LIVE, PhraseCutter

        cutter, resampler = PhraseCutter(LIVE), to_model_rate(self._orders.rate_hz)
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
            if epoch == self._epoch and (self._orders.patient or time.time() - self._working_on < LATE_S):
                words, before = self._scribe.write_down(phrase, before)
                self._pass_on(epoch, text_of(words))
            self._working_on = None
            self._phrases.task_done()

    def _pass_on(self, epoch: int, text: str) -> None:
        if not self._reader:
            self._tell(News(epoch, text))
            return
        # It reads faster while earlier phrases still wait, or it would fall ever further behind a quick talker.
        haste = 1 if self._orders.patient else min(1.35, 1 + max(0, self._spoken_until - time.time() - 1) / 12)
        for sentence, audio in self._reader.read(text, self._orders.rate_hz, haste):
            self._spoken_until = max(self._spoken_until, time.time()) + len(audio) / self._orders.rate_hz
            self._tell(News(epoch, sentence, audio))


def main() -> None:
    outlet = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that no library's print lands among the pickles

    def give_up(error: BaseException | None) -> None:
        from voiceveil.models.hub import EXTRA_ADVICE

        try:
            pickle.dump(News(problem=EXTRA_ADVICE if isinstance(error, ImportError) else str(error)), outlet)
            outlet.flush()
        finally:
            os._exit(1)

    threading.excepthook = lambda failure: give_up(failure.exc_value)
    if sys.platform != "win32":
        os.nice(5)
    try:
        worker = _Worker(pickle.load(sys.stdin.buffer), outlet)
        for work in (worker.speak, worker.beat):
            threading.Thread(target=work, daemon=True).start()
        worker.listen(sys.stdin.buffer)
    except Exception as error:
        give_up(error)
    os._exit(0)

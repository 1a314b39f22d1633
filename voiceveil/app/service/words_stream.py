"""The `words` level in the service: hands sound to the worker, and plays what comes back."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from voiceveil.app.service.words_worker import LATE_S, News, Orders
from voiceveil.dsp.graph import Samples, silence

_WORKER = [sys.executable, "-I", "-c", "from voiceveil.app.service.words_worker import main; main()"]
_FROZEN_S, _GIVE_UP_S, _LOADING_S, _RESTART_S, _NOTICE_S = 2, 8, 120, 2, 3
_WAITING_BLOCKS, _LONGEST_BACKLOG_S = 1_000, 30
_LAGGING = "The recognizer can't keep up. Close other programs, or choose a smaller recognizer."


class WordsStream:
    """`process` belongs to the audio thread. `on_text` is told of each sentence as its sound begins."""

    delay_samples = 0

    def __init__(self, orders: Orders, on_text: Callable[[str], None]) -> None:
        self.orders, self._on_text = orders, on_text
        self._epoch, self._playing = 0, silence(0)
        self._outgoing: queue.Queue[tuple[int, float, Samples | None]] = queue.Queue(_WAITING_BLOCKS)
        self._sentences: deque[News] = deque()
        self._closed, self._finishing = threading.Event(), False
        self._process: subprocess.Popen[bytes] | None = None
        self._problem: str | None = None
        self._alive_at: float | None = None
        self._started_at, self._lagged_at = time.monotonic(), -float("inf")
        self._keeper = threading.Thread(target=self._keep_alive, daemon=True)
        self._keeper.start()

    @property
    def loading(self) -> bool:
        return self._alive_at is None

    @property
    def failure(self) -> str | None:
        now, alive_at = time.monotonic(), self._alive_at
        if self._problem or (alive_at is None and now - self._started_at < _LOADING_S):
            return self._problem
        if alive_at is None or now - alive_at > _FROZEN_S:
            return "The recognizer does not answer. If this stays, it is started again."
        return _LAGGING if now - self._lagged_at < _NOTICE_S else None

    def process(self, block: Samples) -> Samples:
        if self._process and time.monotonic() - (self._alive_at or self._started_at + _LOADING_S) > _GIVE_UP_S:
            self._process.kill()
        if not self.orders.patient and self.failure:
            self.drop_all()
            return silence(len(block))
        while True:
            try:
                self._outgoing.put((self._epoch, time.time(), block), self.orders.patient, 0.2)
                return self._play(len(block))
            except queue.Full:
                if not self.orders.patient or self._problem:
                    self.drop_all()
                    return silence(len(block))

    def _play(self, count: int) -> Samples:
        playing = self._playing
        with contextlib.suppress(IndexError):
            while len(playing) < count:
                news = self._sentences.popleft()
                if news.epoch == self._epoch:
                    self._on_text(news.text)
                    playing = playing if news.audio is None else np.concatenate([playing, news.audio])
        self._playing = playing[count:]
        return np.pad(playing[:count], (0, max(0, count - len(playing))))

    def finish(self) -> Samples:
        """At the input's end: waits for the last phrase, and gives all that is left."""
        self._finishing = True
        while self._keeper.is_alive() and not self._problem:
            with contextlib.suppress(queue.Full):
                self._outgoing.put((self._epoch, time.time(), None), timeout=0.2)
                self._keeper.join()
        if self._problem:
            raise OSError(self._problem)
        return self._play(1 + len(self._playing) + self._backlog_samples())

    def _backlog_samples(self) -> int:
        return sum(len(news.audio) for news in list(self._sentences) if news.audio is not None)

    def drop_all(self) -> None:
        """Every phrase not yet spoken, here and in the worker."""
        self._epoch += 1
        self._sentences.clear()
        self._playing = silence(0)
        with contextlib.suppress(queue.Empty):
            while True:
                self._outgoing.get_nowait()

    def reset(self) -> None:
        """A stall drops nothing, as phrases come late anyway. The worker drops those that are too old."""

    def close(self) -> None:
        self._closed.set()
        if self._process:
            self._process.kill()

    def _keep_alive(self) -> None:
        while not self._closed.is_set():
            environment = os.environ | {"HF_HUB_OFFLINE": "1"}
            pipes = subprocess.PIPE
            with (
                contextlib.suppress(OSError),
                subprocess.Popen(
                    _WORKER, stdin=pipes, stdout=pipes, env=environment, start_new_session=True
                ) as process,
            ):
                self._process, self._started_at = process, time.monotonic()
                threading.Thread(target=self._feed, args=(process,), daemon=True).start()
                problem = None if self._closed.is_set() else self._collect(process)
                if self._finishing and not problem and process.wait() == 0:
                    return
                process.kill()
                self._problem = problem or "The recognizer ended, and is started again."
            self._alive_at = None
            if self._finishing:
                return
            self._closed.wait(_RESTART_S)

    def _feed(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        with contextlib.suppress(OSError, ValueError):
            pickle.dump(self.orders, process.stdin)
            while process.poll() is None:
                process.stdin.flush()
                with contextlib.suppress(queue.Empty):
                    pickle.dump(self._outgoing.get(timeout=0.5), process.stdin)

    def _collect(self, process: "subprocess.Popen[bytes]") -> str | None:
        """Returns when the worker ends, with its last word."""
        assert process.stdout
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while not (news := pickle.load(process.stdout)).problem:
                self._problem, self._alive_at = None, time.monotonic()
                if news.text:
                    self._sentences.append(news)
                behind = news.behind_s > LATE_S or self._backlog_samples() > _LONGEST_BACKLOG_S * self.orders.rate_hz
                if behind and not self.orders.patient:
                    self._lagged_at = time.monotonic()
            return f"The words level can't run. {news.problem}"
        return None

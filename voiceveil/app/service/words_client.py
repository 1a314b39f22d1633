"""The `words` level in the service: keeps the worker alive, hands it sound, and collects its sentences."""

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

from voiceveil.app.service.words_worker import LATE_S, Message, WorkerOptions
from voiceveil.dsp.graph import Samples

_WORKER = [sys.executable, "-I", "-c", "from voiceveil.app.service.words_worker import main; main()"]
_FROZEN_S, _GIVE_UP_S, _LOADING_S, _RESTART_S, _NOTICE_S = 2, 8, 120, 2, 3
_WAITING_BLOCKS, _LONGEST_BACKLOG_S = 1_000, 30
_LAGGING = "The recognizer can't keep up. Close other programs, or choose a smaller recognizer."


class WordsClient:
    """`send` and `next_sentence` belong to the audio thread. `on_text` is told of each sentence as it is taken."""

    def __init__(self, options: WorkerOptions, on_text: Callable[[str], None]) -> None:
        self.options, self._on_text = options, on_text
        self._epoch = 0
        self._outgoing: queue.Queue[tuple[int, float, Samples | None]] = queue.Queue(_WAITING_BLOCKS)
        self._sentences: deque[Message] = deque()
        self._closed, self._finishing = threading.Event(), False
        self._process: subprocess.Popen[bytes] | None = None
        self._problem: str | None = None
        self._alive_at: float | None = None
        self._started_at, self._lagged_at = time.monotonic(), -float("inf")
        self._supervisor = threading.Thread(target=self._keep_alive, daemon=True)
        self._supervisor.start()

    @property
    def loading(self) -> bool:
        return self._alive_at is None

    @property
    def problem(self) -> str | None:
        now, alive_at = time.monotonic(), self._alive_at
        if self._problem or (alive_at is None and now - self._started_at < _LOADING_S):
            return self._problem
        if alive_at is None or now - alive_at > _FROZEN_S:
            return "The recognizer does not answer. If this stays, it is started again."
        return _LAGGING if now - self._lagged_at < _NOTICE_S else None

    def send(self, block: Samples) -> bool:
        """False if the worker can't take it. All that was not yet spoken is then discarded."""
        if self._process and time.monotonic() - (self._alive_at or self._started_at + _LOADING_S) > _GIVE_UP_S:
            self._process.kill()
        while self.options.lossless or not self.problem:
            try:
                self._outgoing.put((self._epoch, time.time(), block), self.options.lossless, 0.2)
                return True
            except queue.Full:
                if not self.options.lossless or self._problem:
                    break
        self.discard()
        return False

    def next_sentence(self) -> Message | None:
        while self._sentences:
            if (sentence := self._sentences.popleft()).epoch == self._epoch:
                self._on_text(sentence.text)
                return sentence
        return None

    def finish(self) -> None:
        """At the input's end: waits until the last phrase has come back."""
        self._finishing = True
        while self._supervisor.is_alive() and not self._problem:
            with contextlib.suppress(queue.Full):
                self._outgoing.put((self._epoch, time.time(), None), timeout=0.2)
                self._supervisor.join()
        if self._problem:
            raise OSError(self._problem)

    def _backlog_samples(self) -> int:
        return sum(len(message.audio) for message in list(self._sentences))

    def discard(self) -> None:
        """Every phrase not yet spoken, here and in the worker."""
        self._epoch += 1
        self._sentences.clear()
        with contextlib.suppress(queue.Empty):
            while True:
                self._outgoing.get_nowait()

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
            pickle.dump(self.options, process.stdin)
            while process.poll() is None:
                process.stdin.flush()
                with contextlib.suppress(queue.Empty):
                    pickle.dump(self._outgoing.get(timeout=0.5), process.stdin)

    def _collect(self, process: "subprocess.Popen[bytes]") -> str | None:
        """Returns when the worker ends, with its last word."""
        assert process.stdout
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while not (message := pickle.load(process.stdout)).problem:
                self._problem, self._alive_at = None, time.monotonic()
                if message.text:
                    self._sentences.append(message)
                behind = (
                    message.behind_s > LATE_S or self._backlog_samples() > _LONGEST_BACKLOG_S * self.options.rate_hz
                )
                if behind and not self.options.lossless:
                    self._lagged_at = time.monotonic()
            return f"The words level can't run. {message.problem}"
        return None

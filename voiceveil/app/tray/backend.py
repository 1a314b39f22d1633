"""What the window asks of the service and the sound system. Nothing here blocks the window."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from PyQt6.QtCore import QObject, pyqtSignal

from voiceveil.app.audio import audience, guard_control
from voiceveil.app.control import client, requests
from voiceveil.app.control.status import State, Status
from voiceveil.app.store.settings import save_settings
from voiceveil.app.tray.background import BackgroundCommand
from voiceveil.errors import explain
from voiceveil.platform.ports import Device
from voiceveil.platform.systems import sound_system

_IDLE_S, _METERING_S = 0.3, 0.06
_STARTING = "Starting. The first start takes a little longer."
_STOPPED = "Apps that use the microphone “voiceveil” hear silence. Any others hear your real voice."
_Result = TypeVar("_Result")


class Backend(QObject):
    """Its signals arrive on the window's thread."""

    reported = pyqtSignal(Status)
    failed = pyqtSignal(str)
    _finished = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.status = Status(State.STOPPED)
        self.metering = False
        self._stopped_because: str | None = None
        self._closing = threading.Event()
        # Requests leave in order. Their answers are awaited elsewhere, so a mute never waits behind a slow one.
        self._commands = ThreadPoolExecutor(1)
        self._finished.connect(lambda then, result: then(result))
        self.reported.connect(self._remember)

    def watch(self) -> None:
        threading.Thread(target=self._poll, daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self._commands.shutdown()

    def _remember(self, status: Status) -> None:
        self.status = status

    def _poll(self) -> None:
        previous, completer = None, audience.StatusCompleter()
        while not self._closing.wait(_METERING_S if self.metering or previous is None else _IDLE_S):
            try:
                status = completer.complete(client.current_status())
            except Exception as error:
                status = Status(State.FAILED, problem=explain(error))
            if status.state is State.STOPPED:
                status = dataclasses.replace(status, problem=self._stopped_because or _STOPPED)
            elif self._stopped_because == _STARTING:
                self._stopped_because = None
            if not self._closing.is_set() and (previous is None or self.metering or status.differs_from(previous)):
                self.reported.emit(status)
            previous = status
        completer.close()

    def submit(
        self,
        work: Callable[[], _Result],
        then: Callable[[_Result], object] = lambda _: None,
        otherwise: Callable[[], object] = lambda: None,
    ) -> None:
        """Runs `work` on another thread, and `then` with its result, or `otherwise`, on the window's."""
        threading.Thread(target=self._run, args=(work, then, otherwise), daemon=True).start()

    def send(self, request: requests.Request) -> None:
        self._commands.submit(
            self._run, lambda: client.send(request), lambda wait: self.submit(wait, self.reported.emit), lambda: None
        )

    def _run(
        self, work: Callable[[], _Result], then: Callable[[_Result], object], otherwise: Callable[[], object]
    ) -> None:
        try:
            self._finished.emit(then, work())
        except Exception as error:
            self._finished.emit(lambda _: otherwise(), None)
            self.failed.emit(explain(error))

    def start_service(self, *arguments: str) -> None:
        """It outlives this app."""

        def run() -> None:
            if client.current_status().state is State.STOPPED:
                self._stopped_because = _STARTING
                BackgroundCommand(["run", *arguments], self._note_failure).wait()
                self._stopped_because = None if self._stopped_because == _STARTING else self._stopped_because

        threading.Thread(target=run, daemon=True).start()

    def _note_failure(self, last_words: str) -> None:
        self._stopped_because = last_words

    def restart_service(self, *arguments: str) -> None:
        """It goes on with the treatment, the mute and the microphone that it has now, stored or not."""

        def suspend() -> None:
            with contextlib.suppress(client.NotRunningError):
                client.stop_service(to_resume=True)

        self.submit(suspend, lambda _: self.start_service("--resume", *arguments))


def change_settings(**changes: str | bool) -> None:
    save_settings(**changes)
    client.reload_if_running()


def microphones() -> list[Device]:
    with contextlib.closing(sound_system()) as system:
        return system.microphones()


def filter_listeners() -> tuple[str, ...] | None:
    """None where the system does not tell."""
    found = audience.current_audience()
    return found.listeners if found else None


def stop_service(release: bool) -> None:
    if release:
        guard_control.release()
    else:
        guard_control.stop_filter()

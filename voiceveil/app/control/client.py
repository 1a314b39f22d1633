"""Talks to the running service: one line of JSON out, and lines of JSON back."""

import contextlib
import getpass
import json
import os
import socket
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import platformdirs

from voiceveil.app.control.status import Status
from voiceveil.errors import UserError

# Short enough that `status` tells of a frozen service within a second.
_ANSWER_TIMEOUT_S = 0.7
COMMAND = [sys.executable, "-I", "-m", "voiceveil"]


class NotRunningError(OSError):
    def __init__(self) -> None:
        super().__init__("The filter is not running. Start it with `voiceveil run`.")


def runtime_folder() -> Path:
    """A folder that only this user can enter."""
    with warnings.catch_warnings(action="ignore"):
        folder = platformdirs.user_runtime_path("voiceveil", appauthor=False)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if sys.platform != "win32":
        found = folder.lstat()
        if found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(f"Other users can reach {folder}. Remove it, or set XDG_RUNTIME_DIR to your own.")
    return folder


def service_lock() -> filelock.BaseFileLock:
    return filelock.FileLock(runtime_folder() / "service.lock")


def address() -> str:
    if sys.platform == "win32":
        return rf"\\.\pipe\voiceveil-{getpass.getuser()}"
    return str(runtime_folder() / "control.sock")


@contextlib.contextmanager
def _connection(timeout_s: float | None) -> Iterator[BinaryIO]:
    with contextlib.ExitStack() as stack:
        if sys.platform == "win32":
            yield stack.enter_context(Path(address()).open("r+b"))
        else:
            channel = stack.enter_context(socket.socket(socket.AF_UNIX))
            channel.settimeout(timeout_s)
            channel.connect(address())
            yield stack.enter_context(channel.makefile("rwb"))  # type: ignore[misc]


def _answers(command: str, value: str | None, timeout_s: float | None) -> Iterator[dict[str, Any]]:
    try:
        with _connection(timeout_s) as channel:
            channel.write(json.dumps({"command": command, "value": value}).encode() + b"\n")
            channel.flush()
            for line in channel:
                answer = json.loads(line)
                if "error" in answer:
                    raise UserError(answer["error"])
                yield answer
    except (FileNotFoundError, ConnectionError):
        return
    except (TimeoutError, BlockingIOError) as error:
        raise TimeoutError("The filter does not answer. End its process, and start it again.") from error


def _as_status(answer: dict[str, Any]) -> Status:
    answer.update({key: tuple(answer[key]) for key in ("raw_listeners", "keep")})
    return Status(**answer)


def ask(command: str, value: str | None = None, timeout_s: float = 5.0) -> Status:
    for answer in _answers(command, value, timeout_s):
        return _as_status(answer)
    raise NotRunningError


def request_if_running(command: str) -> dict[str, Any] | None:
    """For the commands whose answer is no status. None if no service runs or answers."""
    with contextlib.suppress(TimeoutError):
        return next(_answers(command, None, 5.0), None)
    return None


def stop_service() -> Status:
    """Returns once a new service could start."""
    status = ask("stop")
    with service_lock().acquire(timeout=5):
        return status


def current_status() -> Status:
    try:
        return ask("status", timeout_s=_ANSWER_TIMEOUT_S)
    except NotRunningError:
        return Status("stopped")
    except TimeoutError as error:
        return Status("failed", problem=str(error))


def follow() -> Iterator[Status]:
    """The status now and at each change, until the service stops. A frozen service counts as a change."""
    previous = None
    while previous is None or previous.state != "stopped":
        for status in _heartbeats():
            if previous is None or status.differs_from(previous):
                yield status
            previous = status


def _heartbeats() -> Iterator[Status]:
    try:
        yield from map(_as_status, _answers("subscribe", None, _ANSWER_TIMEOUT_S))
        yield Status("stopped")
    except TimeoutError as error:
        yield Status("failed", problem=str(error))

"""Talks to the running service: one line of JSON out, and lines of JSON back."""

import contextlib
import getpass
import json
import socket
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import filelock

from voiceveil.app.control import requests
from voiceveil.app.control.status import State, Status
from voiceveil.app.store.folders import runtime_folder
from voiceveil.errors import UserError

# Short enough that `status` tells of a frozen service within a second.
_STATUS_TIMEOUT_S = 0.7
_ANSWER_TIMEOUT_S = 8.0
COMMAND = [sys.executable, "-I", "-m", "voiceveil"]


class NotRunningError(OSError):
    def __init__(self) -> None:
        super().__init__("The filter is not running. Start it with `voiceveil run`.")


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


def _send(request: requests.Request, timeout_s: float) -> Iterator[dict[str, Any]]:
    """Sends at once, and gives the answers as they are read. There are none if no service runs."""

    def exchange() -> Iterator[dict[str, Any]]:
        try:
            with _connection(timeout_s) as channel:
                channel.write(request.to_line())
                channel.flush()
                yield {}
                for line in channel:
                    answer = json.loads(line)
                    if "error" in answer:
                        raise UserError(answer["error"])
                    yield answer
        except (FileNotFoundError, ConnectionError):
            return
        except (TimeoutError, BlockingIOError) as error:
            raise TimeoutError(
                "The filter does not answer. If that lasts, run `voiceveil stop` and start it again."
            ) from error

    answers = exchange()
    next(answers, None)  # runs it up to the sending
    return answers


def send(request: requests.Request, timeout_s: float = _ANSWER_TIMEOUT_S) -> Callable[[], Status]:
    """Returns once the request is on its way. Call the result to wait for the answer."""
    answers = _send(request, timeout_s)

    def wait() -> Status:
        for answer in answers:
            return Status.from_json(answer)
        raise NotRunningError

    return wait


def ask(request: requests.Request, timeout_s: float = _ANSWER_TIMEOUT_S) -> Status:
    return send(request, timeout_s)()


def ask_if_running(request: requests.Request) -> dict[str, Any] | None:
    """For the requests whose answer is no status. None if no service runs or answers."""
    with contextlib.suppress(TimeoutError):
        return next(_send(request, _ANSWER_TIMEOUT_S), None)
    return None


def reload_if_running() -> None:
    ask_if_running(requests.Reload())


def spoken_lately() -> list[str]:
    answer = ask_if_running(requests.GetSpoken())
    return list(answer["spoken"]) if answer else []


def stop_service(to_resume: bool = False) -> Status:
    """Returns once a new service could start."""
    status = ask(requests.Suspend() if to_resume else requests.Stop())
    with service_lock().acquire(timeout=5):
        return status


def current_status() -> Status:
    try:
        return ask(requests.GetStatus(), _STATUS_TIMEOUT_S)
    except NotRunningError:
        return Status(State.STOPPED)
    except TimeoutError as error:
        return Status(State.FAILED, problem=str(error), patchy=True)


def follow() -> Iterator[Status]:
    """The status now and at each change, until the service stops. A frozen service counts as a change."""
    previous = None
    while previous is None or previous.state is not State.STOPPED:
        for status in _heartbeats():
            if previous is None or status.differs_from(previous):
                yield status
            previous = status


def _heartbeats() -> Iterator[Status]:
    try:
        yield from map(Status.from_json, _send(requests.Subscribe(), _STATUS_TIMEOUT_S))
        yield Status(State.STOPPED)
    except TimeoutError as error:
        yield Status(State.FAILED, problem=str(error), patchy=True)

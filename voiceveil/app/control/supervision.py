"""The running filter's note to the guard: which process it is, and how to start it again.

The note is there for as long as the filter is meant to run. The time of its last change is the filter's heartbeat.
"""

import contextlib
import dataclasses
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from voiceveil.app.store.folders import runtime_folder
from voiceveil.app.store.record_file import RecordFile
from voiceveil.platform.processes import Process

RESTARTED = "VOICEVEIL_RESTARTED"
RESTARTING = "The filter has failed, and is being started again. Until then, apps hear silence."


@dataclass(frozen=True)
class SupervisedFilter:
    process: Process
    command: list[str]
    folder: str
    is_ready: bool


def _file() -> RecordFile[SupervisedFilter]:
    return RecordFile(runtime_folder() / "supervised.json", SupervisedFilter)


def supervised_filter() -> SupervisedFilter | None:
    return _file().read()


def supervise(supervised: SupervisedFilter) -> None:
    _file().write(supervised)


def supervise_this_process() -> None:
    """Unless systemd does that already."""
    if "NOTIFY_SOCKET" not in os.environ:
        command = [sys.executable, *sys.orig_argv[1:]]
        supervise(SupervisedFilter(Process.with_id(os.getpid()), command, str(Path.cwd()), is_ready=False))


def mark_ready() -> None:
    """From now on, a short wait for a heartbeat means a freeze. Loading the models may hold it up for longer."""
    if supervised := supervised_filter():
        supervise(dataclasses.replace(supervised, is_ready=True))


def end_supervision() -> None:
    _file().remove()


def beat() -> None:
    with contextlib.suppress(FileNotFoundError):
        os.utime(_file().path)


def last_beat() -> int | None:
    with contextlib.suppress(FileNotFoundError):
        return _file().path.stat().st_mtime_ns
    return None

"""Which process is the guard."""

import os
import sys

from voiceveil.app.audio.guard_record import load_record
from voiceveil.app.store.folders import runtime_folder
from voiceveil.app.store.record_file import RecordFile
from voiceveil.platform.processes import Process, start_detached

COMMAND = [sys.executable, "-P", "-m", "voiceveil.app.audio.guard"]


def _process_file() -> RecordFile[Process]:
    return RecordFile(runtime_folder() / "guard-process.json", Process)


def register_this_process() -> None:
    _process_file().write(Process.with_id(os.getpid()))


def running_guard() -> Process | None:
    process = _process_file().read()
    return process if process and process.is_alive() else None


def revive_guard() -> None:
    """If it has died since `run`."""
    if load_record() and not running_guard():
        _process_file().write(start_detached(COMMAND, "/"))

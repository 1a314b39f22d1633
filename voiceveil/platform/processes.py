"""Linux processes that are not this one's children."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

_END_TIMEOUT_S = 5


def _start_ticks(pid: int) -> int | None:
    """None if it has ended. proc_pid_stat(5) has the fields."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] in (b"Z", b"X") and fields[17] == b"1" else int(fields[19])


@dataclass(frozen=True)
class Process:
    """The time of its start tells it from a later process with the same number."""

    pid: int
    start_ticks: int

    @classmethod
    def with_id(cls, pid: int) -> "Process":
        return cls(pid, _start_ticks(pid) or -1)

    def is_alive(self) -> bool:
        return _start_ticks(self.pid) == self.start_ticks

    def kill(self) -> None:
        """Returns once it has ended."""
        if self.is_alive():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        deadline = time.monotonic() + _END_TIMEOUT_S
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.01)


def start_detached(command: list[str], folder: str, **variables: str) -> Process:
    """It outlives this process and its terminal, and does not take itself for systemd's service."""
    environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"} | variables
    nowhere = subprocess.DEVNULL
    child = subprocess.Popen(
        command, stdin=nowhere, stdout=nowhere, stderr=nowhere, cwd=folder, env=environment, start_new_session=True
    )
    process = Process.with_id(child.pid)
    threading.Thread(target=child.wait, daemon=True).start()
    return process

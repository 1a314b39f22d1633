"""Runs a voiceveil command beside the app."""

import subprocess
import tempfile
import threading
from collections.abc import Callable

from voiceveil.app.control import client


class BackgroundCommand:
    """In a session of its own, so that it outlives the app's terminal. `failed` gets the last line of a failure."""

    def __init__(self, arguments: list[str], failed: Callable[[str], object]) -> None:
        self._log, quiet = tempfile.TemporaryFile("w+", errors="replace"), subprocess.DEVNULL  # noqa: SIM115
        self._process = subprocess.Popen(
            [*client.COMMAND, *arguments], stdin=quiet, stdout=quiet, stderr=self._log, start_new_session=True
        )
        self._watcher = threading.Thread(target=self._watch, args=(failed,), daemon=True)
        self._watcher.start()

    def _watch(self, failed: Callable[[str], object]) -> None:
        with self._log as log:
            if self._process.wait() > 0:
                log.seek(0)
                failed(log.read().strip().rpartition("\n")[2].removeprefix("voiceveil: "))

    def runs(self) -> bool:
        return self._watcher.is_alive()

    def wait(self) -> None:
        self._watcher.join()

    def stop(self) -> None:
        self._process.terminate()

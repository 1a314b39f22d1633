"""The guard's watch over the filter: one that has died or frozen is started again."""

import dataclasses
import logging
import time
from collections.abc import Callable
from pathlib import Path

from voiceveil.app.control import supervision
from voiceveil.platform.processes import start_detached

_log = logging.getLogger(__name__)
_FROZEN_AFTER_S = 10
# The first start on a Raspberry Pi compiles for minutes.
_START_TIMEOUT_S = 300
# The pause doubles while the filter keeps failing, as it does until its microphone is plugged in again.
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 30.0
_HEALTHY_AFTER_S = 60
# A longer gap between two looks means that the guard stood still too, as when the computer sleeps.
_LONGEST_STEP_S = 0.5


class FilterRestart:
    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._looked_at = self._restarted_at = time.monotonic()
        self._beat: int | None = None
        self._quiet_s, self._pause_s = 0.0, _SHORTEST_PAUSE_S

    def look(self) -> None:
        now, beat, supervised = time.monotonic(), supervision.last_beat(), supervision.supervised_filter()
        self._quiet_s = self._quiet_s + min(now - self._looked_at, _LONGEST_STEP_S) if beat == self._beat else 0
        self._looked_at, self._beat = now, beat
        if not supervised:
            return
        if supervised.process.is_alive():
            if self._quiet_s > (_FROZEN_AFTER_S if supervised.is_ready else _START_TIMEOUT_S):
                _log.warning("Ending a frozen filter")
                supervised.process.kill()
            elif supervised.is_ready and now - self._restarted_at > _HEALTHY_AFTER_S:
                self._pause_s = _SHORTEST_PAUSE_S
        elif self._quiet_s > self._pause_s:
            self._restart(supervised)

    def _restart(self, supervised: supervision.SupervisedFilter) -> None:
        _log.warning("Starting the filter again")
        self._notify(supervision.RESTARTING)
        self._quiet_s, self._pause_s = 0, min(2 * self._pause_s, _LONGEST_PAUSE_S)
        self._restarted_at = time.monotonic()
        folder = supervised.folder if Path(supervised.folder).is_dir() else "/"
        process = start_detached(supervised.command, folder, **{supervision.RESTARTED: "1"})
        supervision.supervise(dataclasses.replace(supervised, process=process, is_ready=False))

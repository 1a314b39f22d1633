"""The guard: a small process with no models, which keeps the routing from `run` until `release`.

It reads no settings and has no socket, so nothing that can stop the filter stops it.
"""

import logging
import time

import filelock

from voiceveil.app import log
from voiceveil.app.audio import guard_process
from voiceveil.app.audio.filter_restart import FilterRestart
from voiceveil.app.audio.guard_record import GuardRecord, load_record, save_record
from voiceveil.app.audio.routing_repair import RoutingRepair
from voiceveil.app.control.supervision import supervised_filter
from voiceveil.app.store.allowed_apps import allowed_apps
from voiceveil.app.store.folders import runtime_folder
from voiceveil.platform import autostart, desktop, server_config
from voiceveil.platform.exposure import Exposure, chosen_microphone
from voiceveil.platform.ports import FILTER_CLIENT, DeviceError
from voiceveil.platform.sound_graph import Kind, SoundGraph
from voiceveil.platform.sound_server import SoundServer

_log = logging.getLogger("voiceveil.app.audio.guard")
_LOOK_S, _RECONNECT_S = 0.25, 0.1
_REPEAT_NOTICE_AFTER_S = 300
# The guard starts just before the filter, whose absence is no news until then.
_FILTER_START_S = 5


class Guard:
    def __init__(self) -> None:
        self._noticed_at: dict[str, float] = {}
        self._started_at = time.monotonic()
        self._listeners: set[int] = set()
        self._filter = FilterRestart(self._notify)
        self._lock_path = runtime_folder() / "guard.lock"

    def _notify(self, text: str) -> None:
        now = time.monotonic()
        self._noticed_at = {old: at for old, at in self._noticed_at.items() if now - at < _REPEAT_NOTICE_AFTER_S}
        if text not in self._noticed_at:
            self._noticed_at[text] = now
            desktop.notify(text, urgent=False)

    def _record(self) -> GuardRecord | None:
        """None after `release`, and once a logout has removed the runtime folder."""
        return load_record() if self._lock_path.exists() else None

    def run(self) -> None:
        try:
            lock = filelock.FileLock(self._lock_path).acquire(timeout=1)
        except filelock.Timeout:
            return
        with lock:
            guard_process.register_this_process()
            while record := self._record():
                try:
                    self._filter.look()
                    self._guard_one_server(record)
                except DeviceError:
                    time.sleep(_RECONNECT_S)
                except Exception:
                    # Nothing would keep the routing if the guard ended.
                    _log.exception("The guard failed, and starts over")
                    time.sleep(1)

    def _guard_one_server(self, first: GuardRecord) -> None:
        server = SoundServer()
        repair, is_prepared = RoutingRepair(server, first.muted_apps, self._notify), False
        try:
            while record := self._record():
                graph, allowed = server.graph(), allowed_apps()
                microphone = chosen_microphone(graph) or record.microphone
                repair.repair(graph, allowed, microphone)
                if (changed := GuardRecord(microphone, tuple(sorted(repair.muted_apps)))) != record:
                    save_record(changed)
                server_config.tell_hook(server, allowed)
                # Only a session manager that is up names a default, and shows its version.
                if graph.default_source and not is_prepared:
                    is_prepared = True
                    self._prepare_next_start(server)
                self._filter.look()
                self._tell_of_silence(graph)
                server.wait(_LOOK_S)
        finally:
            server.close()

    def _tell_of_silence(self, graph: SoundGraph) -> None:
        """Days may have passed since `run`, and the user may wonder why nobody hears them."""
        known, listeners = self._listeners, Exposure(graph).listeners()
        self._listeners = {node.index for node in listeners}
        has_filter = graph.find(Kind.PLAYER, FILTER_CLIENT) or supervised_filter()
        if not has_filter and time.monotonic() - self._started_at > _FILTER_START_S:
            for name in {node.name for node in listeners if node.index not in known}:
                self._notify(f"{name} hears silence until `voiceveil run` or `voiceveil release`.")

    def _prepare_next_start(self, server: SoundServer) -> None:
        try:
            server_config.install(server)
            autostart.set_guard_entry(guard_process.COMMAND)
        except OSError as error:
            self._notify(f"After the next login, apps will hear your real voice until `voiceveil run`: {error}")


if __name__ == "__main__":
    log.keep_in_file()
    Guard().run()

"""Starts and ends the guard, for the other processes."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from voiceveil.app.audio.guard_process import revive_guard, running_guard
from voiceveil.app.audio.guard_record import GuardRecord, load_record, remove_record, save_record
from voiceveil.app.control import client, notices, supervision
from voiceveil.app.control.status import STOPPED_ADVICE, State, Status
from voiceveil.errors import explain
from voiceveil.platform import autostart, desktop, server_config, virtual_mic
from voiceveil.platform.ports import DeviceError
from voiceveil.platform.systems import sound_server

if TYPE_CHECKING:
    from voiceveil.platform.pulse import PulseSystem

_START_TIMEOUT_S = 30


def start_guard() -> None:
    """Returns once the default microphone is the virtual one. Without a sound server, there is nothing to guard."""
    if not (system := sound_server()):
        return
    with contextlib.closing(system):
        system.server.graph()  # fails here if it would fail in the guard
        if not load_record():
            save_record(GuardRecord())
        revive_guard()
        if not system.virtual_microphone_is_default(_START_TIMEOUT_S):
            raise DeviceError("The virtual microphone did not become the default. Run `voiceveil doctor`.")


@contextlib.contextmanager
def guarded(quietly: bool) -> Iterator[None]:
    """The guard starts before anything that could fail. A filter that then fails leaves silence, and a notice."""
    start_guard()
    try:
        yield
    except Exception as error:
        if not quietly and load_record() and client.current_status().state is State.STOPPED:
            notices.say(STOPPED_ADVICE)
            desktop.notify(f"The filter can't run. {explain(error)} {STOPPED_ADVICE}", urgent=True)
        raise


def stop_filter() -> Status | None:
    """Also one that is frozen, or that the guard is starting again. None if there was none."""
    supervised = supervision.supervised_filter()
    supervision.end_supervision()
    try:
        return client.stop_service()
    except client.NotRunningError:
        if not supervised:
            return None
    except TimeoutError:
        if not supervised:
            raise
    supervised.process.kill()
    return Status(State.STOPPED)


def release() -> str:
    """Stops the filter and the guard, and undoes all that they set up. Returns what to tell the user."""
    stop_filter()
    record = load_record() or GuardRecord()
    remove_record()  # or else a link's receiver would revive the guard
    if guard := running_guard():
        guard.kill()
    remove_record()
    server_config.remove()
    autostart.set_guard_entry(None)
    if not (system := sound_server()):
        return "There is no virtual microphone."
    with contextlib.closing(system):
        return _give_back(system, record)


def _give_back(system: "PulseSystem", record: GuardRecord) -> str:
    from voiceveil.app.audio.routing_repair import RoutingRepair

    repair = RoutingRepair(system.server, record.muted_apps, lambda _: None)
    repair.unmute(system.server.graph().nodes)
    if not virtual_mic.remove(system.server, system.routing(None, record.microphone).microphone):
        return "There is no virtual microphone."
    released = "Released: apps hear the real microphone again."
    if repair.muted_apps:
        names = ", ".join(sorted(repair.muted_apps))
        return f"{released} The system may remember that {names} was muted. If so, unmute it in the volume mixer."
    return released

"""Who records what, for the processes that are not the filter."""

import contextlib
import dataclasses
import time

from voiceveil.app.audio.guard_process import revive_guard, running_guard
from voiceveil.app.audio.guard_record import load_record
from voiceveil.app.control import client
from voiceveil.app.control.status import STOPPED_ADVICE, State, Status
from voiceveil.app.control.supervision import RESTARTING, supervised_filter
from voiceveil.app.store.allowed_apps import allowed_apps
from voiceveil.platform.ports import Audience, DeviceError, SoundSystem
from voiceveil.platform.systems import sound_server

_REROUTE_TIMEOUT_S = 10


class StatusCompleter:
    """Adds what the sound server shows to the status of a filter that is stopped or does not answer."""

    def __init__(self) -> None:
        self._system: SoundSystem | None = None

    def complete(self, status: Status) -> Status:
        if status.level:  # the filter has answered
            return status
        self._system, allowed, audience = self._system or sound_server(), allowed_apps(), Audience()
        if self._system:
            with contextlib.suppress(DeviceError):  # without a server, no app records
                audience = self._system.routing(None, None, allowed=allowed).audience
        if status.state is State.STOPPED:
            status = dataclasses.replace(status, problem=_why_stopped())
        return status.with_audience(audience, allowed)

    def close(self) -> None:
        if self._system:
            self._system.close()


def current_status() -> Status:
    with contextlib.closing(StatusCompleter()) as completer:
        return completer.complete(client.current_status())


def _why_stopped() -> str:
    if not load_record():
        return "Apps that use the real microphone hear your real voice. Start the filter with `voiceveil run`."
    if supervised_filter() and running_guard():
        return RESTARTING
    return STOPPED_ADVICE


def current_audience() -> Audience | None:
    """None where the system does not tell."""
    if not (system := sound_server()):
        return None
    with contextlib.closing(system):
        return system.routing(None, None, allowed=allowed_apps()).audience


def _leaks(audience: Audience) -> tuple[str, ...]:
    return audience.raw_listeners + audience.intruders


def reroute() -> tuple[str, ...]:
    """Has a new guard keep the apps from the real microphone, since the old one did not. Gives their names."""
    if not (before := current_audience()):
        raise DeviceError("Only PipeWire and PulseAudio can move apps. Choose the loopback device in each app.")
    if not load_record():
        raise DeviceError("There is no virtual microphone to move them to. Start it with `voiceveil run`.")
    if _leaks(before) and (guard := running_guard()):
        guard.kill()
    revive_guard()
    deadline = time.monotonic() + _REROUTE_TIMEOUT_S
    while left := _leaks(current_audience() or Audience()):
        if time.monotonic() > deadline:
            raise DeviceError(
                f"Could not move {', '.join(left)}. Choose the microphone `voiceveil` there, or close it."
            )
        time.sleep(0.1)
    return _leaks(before)

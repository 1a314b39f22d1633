"""Watches the sound system on a thread of its own, so that the audio never waits for it. The guard does the repairs."""

import dataclasses
import time

from voiceveil.app.audio.guard_control import start_guard
from voiceveil.app.audio.guard_process import revive_guard
from voiceveil.app.audio.guard_record import load_record
from voiceveil.app.store.allowed_apps import allowed_apps
from voiceveil.platform.ports import FILTER_CLIENT, DeviceError, Routing, Sink, SoundSystem, Source, find_device

_CHECK_S = 0.25
_REST_S = 0.01
# Streams pass through odd places while they are set up or moved, which is no news.
_BLOCKED_AFTER_S = 0.2


class Router:
    """Other threads read `routing`, `allowed_apps` and `failure`, and set `muted`."""

    def __init__(
        self, system: SoundSystem, wanted: str | None, last: str | None, output: str | None, channel: str | None = None
    ) -> None:
        """`output` is a device's name, "-" for none, or None for the virtual microphone."""
        self.system, self._wanted, self._last, self._virtual = system, wanted, last, output is None
        if output is None:
            self.output = system.virtual_output()
            start_guard()
        else:
            self.output = output if output == "-" else find_device(output, system.outputs(), "output")
        self.routing, self.allowed_apps = Routing(), allowed_apps()
        self.muted, self._channel = False, channel
        self.failure: str | None = None
        self.checked_at = self._clear_at = time.monotonic()

    def use_microphone(self, wanted: str | None) -> None:
        """May be called from another thread."""
        self._wanted = wanted

    @property
    def is_resting(self) -> bool:
        """A Bluetooth headset stays in its poor call profile for as long as anything records it."""
        return self.routing.is_bluetooth and (self.muted or self.routing.unused)

    def open_microphone(self, routing: Routing, rate_hz: int) -> Source:
        return self.system.open_source(str(routing.microphone), rate_hz, FILTER_CLIENT, self._channel)

    def open_output(self, rate_hz: int) -> Sink:
        return self.system.open_sink(self.output, rate_hz, FILTER_CLIENT)

    def still_uses(self, routing: Routing) -> bool:
        """Whether the devices that were opened for this `routing` should stay open."""
        now = self.routing
        return (now.microphone, now.loudspeaker) == (routing.microphone, routing.loudspeaker) and not self.is_resting

    def check(self) -> None:
        # The guard may take a new default back before it is seen here.
        record, now = load_record(), time.monotonic()
        last = (record.microphone if record else None) or self._last
        self.allowed_apps = allowed_apps()
        routing = self.system.routing(self._wanted, last, self._virtual, self.allowed_apps)
        self._last = routing.usual or self._last
        if not routing.blockage:
            self._clear_at = now
        elif not self.routing.blockage and min(now, self.checked_at) - self._clear_at < _BLOCKED_AFTER_S:
            routing = dataclasses.replace(routing, blockage=None)
        self.routing, self.failure, self.checked_at = routing, None, time.monotonic()

    def run(self) -> None:
        while True:
            try:
                revive_guard()
                self.system.wait(_CHECK_S)
                self.check()
                time.sleep(_REST_S)
            except DeviceError as error:
                self.routing, self.failure, self.checked_at = Routing(), str(error), time.monotonic()
                time.sleep(5 * _REST_S)

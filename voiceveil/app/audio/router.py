"""Watches the sound system on a thread of its own, so that the audio never waits for it."""

import time

from voiceveil.platform.ports import DeviceError, Routing, SoundSystem, find_device

_CHECK_S = 0.25
_REST_S = 0.01


class Router:
    """`routing` and `failure` are read from other threads."""

    def __init__(self, system: SoundSystem, wanted: str | None, last: str | None, output: str | None) -> None:
        """`output` is a device's name, "-" for none, or None for the virtual microphone."""
        self.system, self._wanted, self._last, self._virtual = system, wanted, last, output is None
        if output is None:
            self.output = system.virtual_output()
        else:
            self.output = output if output == "-" else find_device(output, system.outputs(), "output")
        self.routing = Routing()
        self.failure: str | None = None
        self.checked_at = time.monotonic()

    def use_microphone(self, wanted: str | None) -> None:
        """May be called from another thread."""
        self._wanted = wanted

    def check(self, repair: bool = True) -> None:
        routing = self.system.keep_routing(self._wanted, self._last, self._virtual and repair)
        self._last = routing.usual or self._last
        self.routing, self.failure, self.checked_at = routing, None, time.monotonic()

    def run(self) -> None:
        while True:
            try:
                self.system.wait(_CHECK_S)
                self.check()
                time.sleep(_REST_S)
            except DeviceError as error:
                self.routing, self.failure, self.checked_at = Routing(), str(error), time.monotonic()
                time.sleep(5 * _REST_S)

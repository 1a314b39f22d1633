"""The audio thread: source, filter, outlet. It opens the devices again whenever they fail."""

import contextlib
import logging
import math
import time
from collections.abc import Callable
from typing import Generic

from voiceveil.app.audio.router import Router
from voiceveil.app.service.echo import EchoCanceller
from voiceveil.app.service.outlets import Outlet
from voiceveil.app.service.stream import Output
from voiceveil.app.service.switch import Switch
from voiceveil.dsp.graph import Samples, silence
from voiceveil.platform.pipes import PipeSource
from voiceveil.platform.ports import BLOCK_S, ECHO_CLIENT, STALE_S, DeviceError

_RETRY_S = 0.1
_REOPEN_AFTER_S = 2.5
_LOAD_MEMORY_S, _METER_MEMORY_S = 0.5, 0.15
_log = logging.getLogger(__name__)


class Engine(Generic[Output]):
    """Other threads only read its attributes. With no `router` the input is stdin. `overhear` gets each block."""

    def __init__(
        self,
        router: Router | None,
        switch: Switch[Output],
        open_outlet: Callable[[], Outlet[Output]],
        rate_hz: int,
        echo_cancel: bool,
        overhear: Callable[[Samples], None],
    ) -> None:
        self._router, self.switch, self._open_outlet = router, switch, open_outlet
        self._rate_hz, self._echo_cancel, self._overhear = rate_hz, echo_cancel, overhear
        self.input_failure: str | None = None
        self.output_failure: str | None = None
        self.busy_since: float | None = None
        self.processed_at = self.delivered_at = self.late_at = -float("inf")
        self.alive_at = time.monotonic()
        self.load = self.latency_s = 0.0
        self.dropouts = 0
        self.input_peak = self.output_peak = 0.0

    def run(self) -> None:
        """Returns when a pipe ends."""
        with contextlib.suppress(EOFError, BrokenPipeError):
            while True:
                self.alive_at = time.monotonic()
                try:
                    with contextlib.ExitStack() as opened:
                        if not self._router:
                            self._stream_pipe(self._outlet(opened))
                        elif self._router.routing.microphone and not self._router.is_resting:
                            self._stream_microphone(self._router, opened)
                except DeviceError as error:
                    if str(error) != self.input_failure:
                        _log.warning("A device failed", exc_info=True)
                    self.input_failure = str(error)
                self.switch.reset()
                time.sleep(_RETRY_S)

    def _outlet(self, opened: contextlib.ExitStack) -> Outlet[Output]:
        try:
            outlet = opened.enter_context(contextlib.closing(self._open_outlet()))
        except DeviceError as error:
            self.output_failure = str(error)
            raise
        self.output_failure = None
        return outlet

    def _stream_pipe(self, outlet: Outlet[Output]) -> None:
        def carry(block: Samples) -> None:
            for portion in outlet.portions(block):
                self.switch.decided.wait()
                outlet.put(self._filtered(portion, outlet))

        source = PipeSource(self._rate_hz)
        try:
            while True:
                carry(source.read(STALE_S))
        except EOFError:
            # The last words are still in the filter, and then in the device.
            self.switch.decided.wait()
            carry(silence(round((self.switch.delay_s + outlet.tail_s) * self._rate_hz)))
            outlet.put(self.switch.finish())
            outlet.drain()
            raise

    def _stream_microphone(self, router: Router, opened: contextlib.ExitStack) -> None:
        routing, outlet = router.routing, self._outlet(opened)
        source = opened.enter_context(contextlib.closing(router.open_microphone(routing, self._rate_hz)))
        played, canceller = None, EchoCanceller(self._rate_hz)
        # Our own output must not be cancelled where it goes to that loudspeaker: the user is listening to it.
        if self._echo_cancel and routing.loudspeaker and routing.loudspeaker != f"{router.output}.monitor":
            played = opened.enter_context(
                contextlib.closing(router.system.open_source(routing.loudspeaker, self._rate_hz, ECHO_CLIENT))
            )
        _log.info("Opened the microphone at %d Hz. Echo cancelling: %s", self._rate_hz, played is not None)
        heard_at, flowing = time.monotonic(), False
        while router.still_uses(routing):
            block = source.read(STALE_S)
            self.alive_at = now = time.monotonic()
            if not len(block):
                if now - heard_at > _REOPEN_AFTER_S:
                    raise DeviceError(f"The microphone {routing.microphone} gives no samples. Plug it in again.")
                continue
            reference = played.read(0) if played else silence(0)
            if router.routing.only_masking_plays:
                # It plays just when the user speaks, so cancelling it would take their words away too.
                reference = silence(0)
            stalled = now - heard_at > 2 * STALE_S or len(block) > STALE_S * self._rate_hz
            if stalled:
                newest = -round(BLOCK_S * self._rate_hz)
                block, reference = block[newest:], reference[newest:]
                self.switch.reset()
            whole = self._carry_on_time(canceller.process(block, reference), now, outlet, source.latency_s)
            self.dropouts += flowing and (stalled or not whole)
            self.input_failure, heard_at, flowing = None, now, True

    def _carry_on_time(self, block: Samples, heard_at: float, outlet: Outlet[Output], source_latency_s: float) -> bool:
        """What is ready too late becomes silence. Returns whether all came through."""
        whole = True
        for portion in outlet.portions(block):
            output = self._filtered(portion, outlet, source_latency_s)
            if late := time.monotonic() - heard_at > STALE_S:
                output, self.late_at = self.switch.silent.process(portion), time.monotonic()
            else:
                self.delivered_at = time.monotonic()
            whole &= outlet.put(output) and not late
        return whole

    def _filtered(self, block: Samples, outlet: Outlet[Output], source_latency_s: float = 0) -> Output:
        self.busy_since = started = time.monotonic()
        self._overhear(block)
        output = self.switch.process(block)
        self.processed_at, self.busy_since = time.monotonic(), None
        seconds = len(block) / self._rate_hz
        self.load += (self.processed_at - started - self.load * seconds) / max(_LOAD_MEMORY_S, seconds)
        self.latency_s = source_latency_s + self.switch.delay_s + outlet.latency_s
        fall = math.exp(-seconds / _METER_MEMORY_S)
        self.input_peak = max(self.input_peak * fall, float(abs(block).max(initial=0)))
        self.output_peak = max(self.output_peak * fall, outlet.peak_of(output))
        return output

"""The audio thread: microphone, filter, output. It opens the devices again whenever they fail."""

import contextlib
import math
import time
from collections.abc import Callable

from voiceveil.app.audio.playout import Playout
from voiceveil.app.audio.router import Router
from voiceveil.app.peering.outbox import Outbox
from voiceveil.app.service.echo import EchoCanceller
from voiceveil.app.service.switch import Switch
from voiceveil.dsp.graph import Samples, silence
from voiceveil.platform.pipes import NoSink, PipeSink, PipeSource
from voiceveil.platform.ports import BLOCK_S, STALE_S, DeviceError, Sink, Source

_RETRY_S = 0.1
_REOPEN_AFTER_S = 2.5
_LOAD_MEMORY_S, _METER_MEMORY_S = 0.5, 0.15


class Engine:
    """Other threads only read its attributes. Without a router, both ends are pipes. `overhear` gets each block."""

    def __init__(
        self,
        router: Router | None,
        piped_input: bool,
        rate_hz: int,
        switch: Switch,
        echo_cancel: bool,
        outbox: Outbox | None,
    ) -> None:
        self.switch, self._outbox = switch, outbox
        self._router, self._piped_input, self._rate_hz, self._echo_cancel = router, piped_input, rate_hz, echo_cancel
        self.overhear: Callable[[Samples], None] = lambda _: None
        self.input_failure: str | None = None
        self.output_failure: str | None = None
        self.busy_since: float | None = None
        self.processed_at = self.late_at = -float("inf")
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
                    with contextlib.ExitStack() as streams:
                        self._stream(streams)
                except DeviceError as error:
                    self.input_failure = str(error)
                self.switch.forget()
                time.sleep(_RETRY_S)

    def _open_sink(self) -> Sink:
        if self._outbox:
            return NoSink()
        if not self._router or self._router.output == "-":
            return PipeSink(is_live=not self._piped_input)
        try:
            sink = self._router.system.open_sink(self._router.output, self._rate_hz)
        except DeviceError as error:
            self.output_failure = str(error)
            raise
        self.output_failure = None
        return sink

    def _stream(self, streams: contextlib.ExitStack) -> None:
        if not self._router or self._piped_input:
            self._stream_pipe(PipeSource(self._rate_hz), streams.enter_context(contextlib.closing(self._open_sink())))
        elif self._router.routing.microphone:
            self._stream_microphone(self._router, streams)

    def _stream_pipe(self, source: Source, sink: Sink) -> None:
        playout = Playout(sink, self._rate_hz)
        try:
            while True:
                playout.play_all(self._filtered(source.read(STALE_S), playout.latency_s))
        except EOFError:
            # The last words are still in the filter, and then in the device.
            if self._outbox:
                self._outbox.finish(
                    silence(self.switch.delay_samples),
                    self.switch.process,
                    self.switch.finish if self.switch.level == "words" else None,
                )
            else:
                playout.play_all(self.switch.finish())
            playout.play_all(silence(round(4 * (sink.buffer_s or 0) * self._rate_hz)))
            raise

    def _stream_microphone(self, router: Router, streams: contextlib.ExitStack) -> None:
        routing = router.routing
        sink = streams.enter_context(contextlib.closing(self._open_sink()))
        source = streams.enter_context(
            contextlib.closing(router.system.open_source(str(routing.microphone), self._rate_hz))
        )
        played, canceller = None, EchoCanceller(self._rate_hz)
        # Our own output must not be cancelled where it goes to that loudspeaker: the user is listening to it.
        if self._echo_cancel and routing.loudspeaker and routing.loudspeaker != f"{router.output}.monitor":
            played = streams.enter_context(
                contextlib.closing(router.system.open_source(routing.loudspeaker, self._rate_hz))
            )
        playout, heard_at, flowing = Playout(sink, self._rate_hz), time.monotonic(), False
        while (router.routing.microphone, router.routing.loudspeaker) == (routing.microphone, routing.loudspeaker):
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
                self.switch.forget()
            output = self._filtered(canceller.process(block, reference), source.latency_s + playout.latency_s)
            late = time.monotonic() - now > STALE_S
            whole = playout.play(silence(len(output)) if late else output)
            self.dropouts += flowing and (stalled or late or not whole)
            self.input_failure, heard_at, flowing = None, now, True
            if late:
                self.late_at = time.monotonic()

    def _filtered(self, block: Samples, device_latency_s: float) -> Samples:
        self.busy_since = started = time.monotonic()
        self.overhear(block)
        output = self._outbox.carry(block, self.switch.process) if self._outbox else self.switch.process(block)
        self.processed_at, self.busy_since = time.monotonic(), None
        seconds = len(block) / self._rate_hz
        self.load += (self.processed_at - started - self.load * seconds) / max(_LOAD_MEMORY_S, seconds)
        self.latency_s = device_latency_s + self.switch.delay_samples / self._rate_hz
        fall = math.exp(-seconds / _METER_MEMORY_S)
        self.input_peak = max(self.input_peak * fall, float(abs(block).max(initial=0)))
        self.output_peak = max(self.output_peak * fall, float(abs(output).max(initial=0)))
        return output

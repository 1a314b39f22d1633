"""One connection to PulseAudio or PipeWire: its graph, and the changes that can be made to it."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator

import pulsectl

from voiceveil.platform import pulse_graph
from voiceveil.platform.pipewire import PipeWireMonitor, run_tool
from voiceveil.platform.ports import DeviceError
from voiceveil.platform.sound_graph import Kind, Link, Node, SoundGraph

_SETTLE_TIMEOUT_S = 5.0


class SoundServer:
    """Connects again after a failure. A change to something that has just gone is not an error."""

    def __init__(self) -> None:
        self._pulse: pulsectl.Pulse | None = None
        self._monitor: PipeWireMonitor | None = None
        self._name, self._changed = "", False
        with self._connected():
            pass

    @contextlib.contextmanager
    def _connected(self) -> Iterator[pulsectl.Pulse]:
        try:
            if self._pulse is None:
                self._pulse = pulsectl.Pulse(f"voiceveil {os.getpid()}", connect=False)
                self._pulse.connect(autospawn=False)
                self._name = self._pulse.server_info().server_name
                if "PipeWire" not in self._name:
                    self._pulse.event_mask_set("server", "source", "sink", "source_output", "sink_input")
                    self._pulse.event_callback_set(self._note_change)
            if not self._pulse.connected:
                raise pulsectl.PulseDisconnected
            yield self._pulse
        except (pulsectl.PulseError, pulsectl.PulseDisconnected) as error:
            self.close()
            raise DeviceError(f"The sound server failed ({error}). Start PipeWire or PulseAudio.") from error
        except DeviceError:
            self.close()
            raise

    @contextlib.contextmanager
    def _changing(self) -> Iterator[pulsectl.Pulse]:
        with self._connected() as pulse, contextlib.suppress(pulsectl.PulseOperationFailed):
            yield pulse

    def _note_change(self, _event: object) -> None:
        self._changed = True
        raise pulsectl.PulseLoopStop

    def close(self) -> None:
        for connection in (self._pulse, self._monitor):
            if connection:
                connection.close()
        self._pulse = self._monitor = None

    def name(self) -> str:
        with self._connected():
            return self._name

    def pipewire(self) -> PipeWireMonitor | None:
        if "PipeWire" in self.name() and not self._monitor:
            self._monitor = PipeWireMonitor()
        return self._monitor

    def graph(self) -> SoundGraph:
        self._changed = False
        with self._connected() as pulse:
            monitor = self.pipewire()
            return monitor.graph() if monitor else pulse_graph.read_graph(pulse)

    def wait(self, timeout_s: float) -> None:
        """Returns early if the graph has changed since it was last read."""
        with self._connected() as pulse:
            if monitor := self.pipewire():
                pulse.server_info()  # fails if PipeWire's PulseAudio server alone has ended
                monitor.wait(timeout_s)
            elif not self._changed:
                pulse.event_listen(timeout_s)

    def settles(self, wanted: Callable[[SoundGraph], object], timeout_s: float = _SETTLE_TIMEOUT_S) -> bool:
        """Whether the graph comes to be as `wanted`."""
        deadline = time.monotonic() + timeout_s
        while not wanted(self.graph()):
            if time.monotonic() > deadline:
                return False
            self.wait(0.05)
        return True

    def module_arguments(self) -> dict[int, str]:
        with self._connected() as pulse:
            return {module.index: module.argument or "" for module in pulse.module_list()}

    def load_module(self, name: str, arguments: str) -> None:
        with self._connected() as pulse:
            pulse.module_load(name, arguments)

    def unload_module(self, index: int) -> None:
        with self._changing() as pulse:
            pulse.module_unload(index)

    def set_default(self, kind: Kind, name: str) -> None:
        with self._changing() as pulse:
            (pulse.source_default_set if kind is Kind.SOURCE else pulse.sink_default_set)(name)

    def move(self, stream: Node, device: Node) -> bool:
        """Whether the server took the request. PipeWire takes it even if it then does nothing."""
        if not stream.pinned:
            with self._changing() as pulse:
                move = pulse.source_output_move if stream.kind is Kind.RECORDER else pulse.sink_input_move
                move(stream.index, device.index)
                return True
        return False

    def set_muted(self, stream: Node, muted: bool) -> None:
        with self._changing() as pulse:
            (pulse.source_output_mute if stream.kind is Kind.RECORDER else pulse.sink_input_mute)(stream.index, muted)

    def unlink(self, link: Link) -> None:
        """Only PipeWire can."""
        for ports in link.ports:
            run_tool("pw-link", "--disconnect", *ports)

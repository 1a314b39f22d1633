"""The sound system of PulseAudio, and of PipeWire through its PulseAudio server."""

import contextlib
from collections.abc import Collection
from dataclasses import replace

from voiceveil.platform import virtual_mic
from voiceveil.platform.exposure import Exposure, is_own, microphones, usual_microphone
from voiceveil.platform.ports import (
    CHECK_CLIENT,
    MASKING_CLIENT,
    NO_LOUDSPEAKER,
    Device,
    DeviceError,
    Routing,
    Sink,
    Source,
    choose_microphone,
)
from voiceveil.platform.sound_graph import Kind, Node, SoundGraph
from voiceveil.platform.sound_server import SoundServer


def _devices(nodes: list[Node]) -> list[Device]:
    return [Device(node.name, node.description) for node in nodes]


def _with_loudspeaker(routing: Routing, graph: SoundGraph, microphone: Node) -> Routing:
    loudspeaker = graph.find(Kind.SINK, graph.default_sink)
    if not loudspeaker or is_own(loudspeaker):
        return routing
    # A "microphone" that merely copies the loudspeaker would be cancelled whole.
    copies = [link.end for link in graph.links if link.start is loudspeaker and link.end.group]
    if microphone is loudspeaker or any(copy.group == microphone.group for copy in copies):
        return routing
    playing = {link.start.name for link in graph.inputs(loudspeaker)}
    return replace(routing, loudspeaker=f"{loudspeaker.name}.monitor", only_masking_plays=playing == {MASKING_CLIENT})


class PulseSystem:
    def __init__(self) -> None:
        self.server = SoundServer()

    def close(self) -> None:
        self.server.close()

    def name(self) -> str:
        return self.server.name()

    def microphones(self) -> list[Device]:
        return _devices(microphones(self.server.graph()))

    def outputs(self) -> list[Device]:
        return _devices([node for node in self.server.graph().nodes if node.kind is Kind.SINK and not is_own(node)])

    def loudspeaker(self) -> str:
        name = self.server.graph().default_sink
        if not name or virtual_mic.is_ours(name):
            raise DeviceError(NO_LOUDSPEAKER)
        return name

    def virtual_output(self) -> str:
        return virtual_mic.FEED

    def virtual_microphone_is_default(self, timeout_s: float) -> bool:
        return self.server.settles(lambda graph: graph.default_source == virtual_mic.SOURCE, timeout_s)

    def virtual_ends(self) -> contextlib.AbstractContextManager[tuple[str, str]]:
        return virtual_mic.on_trial(self.server)

    def routing(
        self, wanted: str | None, last: str | None, virtual: bool = False, allowed: Collection[str] = ()
    ) -> Routing:
        graph = self.server.graph()
        devices, usual = _devices(microphones(graph)), usual_microphone(graph, last)
        # A monitor is no microphone, but may be asked for by its full name.
        if wanted and (monitor := graph.recordable(wanted)) and monitor.kind is Kind.SINK and not is_own(monitor):
            devices.append(Device(wanted, monitor.description))
        routing = choose_microphone(devices, wanted, usual.name if usual else None, last)
        exposure = Exposure(graph, allowed, routing.microphone)
        streams = tuple(sorted(node.index for node in exposure.listeners()))
        routing = replace(
            routing, audience=exposure.audience(), blockage=exposure.blockage(virtual), listener_streams=streams
        )
        if not (microphone := graph.recordable(routing.microphone)):
            return routing
        routing = replace(routing, is_bluetooth=microphone.is_bluetooth, unused=virtual and not exposure.is_recorded())
        if microphone.kind is Kind.SOURCE and microphone.is_silent:
            muted = f"The microphone {microphone.name} is muted in the system's sound settings. Unmute it there."
            routing = replace(routing, problem=muted)
        return _with_loudspeaker(routing, graph, microphone)

    def wait(self, timeout_s: float) -> None:
        self.server.wait(timeout_s)

    def open_source(self, name: str, rate_hz: int, client: str = CHECK_CLIENT, channel: str | None = None) -> Source:
        # `voiceveil status` and the guard should not wait for numpy.
        from voiceveil.platform.pulse_streams import PulseSource

        return PulseSource(name, rate_hz, client, channel)

    def open_sink(self, name: str, rate_hz: int, client: str = CHECK_CLIENT) -> Sink:
        from voiceveil.platform.pulse_streams import PulseSink

        return PulseSink(name, rate_hz, client)

"""The virtual microphone on PulseAudio and PipeWire, and the two silent devices that stand beside it.

The server itself holds them, so they outlive every process of voiceveil and then give exact silence.
If the virtual microphone is unloaded, the server moves its apps to the standby source, and not to a real microphone.
If the last loudspeaker goes, it moves their sound to the standby sink, and not into the feed.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from voiceveil.platform.pipewire import run_tool
from voiceveil.platform.ports import DeviceError
from voiceveil.platform.sound_graph import Kind, SoundGraph

if TYPE_CHECKING:  # `voiceveil release` also runs where there is no libpulse
    from voiceveil.platform.sound_server import SoundServer

SOURCE, FEED = "voiceveil", "voiceveil_feed"
STANDBY, STANDBY_SINK = "voiceveil_silence", "voiceveil_silence_feed"
_TRIAL, _TRIAL_FEED = "voiceveil_trial", "voiceveil_trial_feed"
_NAMES = (SOURCE, STANDBY, _TRIAL, FEED, STANDBY_SINK, _TRIAL_FEED)
# WirePlumber adds up to 340,000 to the priority of a default that the user chose, and real devices have under 10,000.
# These gaps are wider, so no choice can put a real microphone above ours, or the feed above another output.
_PRIORITIES = {
    SOURCE: 2_000_000,
    STANDBY: 1_000_000,
    STANDBY_SINK: -1_000,
    FEED: -1_000_000,
    _TRIAL: -1_000_000,
    _TRIAL_FEED: -1_000_000,
}
# PulseAudio ranks devices by what they claim to be: headphones come first, and modems last.
_PULSE_RANKS = {
    STANDBY: "device.class=sound device.form_factor=headphone",
    STANDBY_SINK: "device.class=modem device.bus=pci",
    FEED: "device.class=modem",
    _TRIAL: "device.class=modem",
    _TRIAL_FEED: "device.class=modem",
}
_SHAPE = "channels=1 channel_map=mono rate=48000"
Module = tuple[str, str]


def is_ours(name: str | None) -> bool:
    return (name or "").removesuffix(".monitor") in _NAMES


def _pulse_pair(source: str, sink: str, source_options: str = "") -> list[Module]:
    def properties(name: str) -> str:
        return f"'device.description={name} {_PULSE_RANKS.get(name, '')}'"

    # Without norewinds, the null sink adds about 110 ms.
    sink_arguments = f"sink_name={sink} {_SHAPE} format=float32le norewinds=1 sink_properties={properties(sink)}"
    source_arguments = f"source_name={source} master={sink}.monitor source_properties={properties(source)}"
    return [("module-null-sink", sink_arguments), ("module-remap-source", f"{source_arguments} {source_options}")]


def pulse_standby() -> list[Module]:
    """The source takes a channel that its sink does not have, so it is silent whatever plays there."""
    return _pulse_pair(STANDBY, STANDBY_SINK, "channels=1 channel_map=mono master_channel_map=aux0 remix=no")


def _node_properties(name: str, media_class: str) -> str:
    return f"node.name={name} node.description={name} media.class={media_class} priority.session={_PRIORITIES[name]}"


def pipewire_standby() -> dict[str, str]:
    """Each node's properties. They belong to PipeWire itself, so they also outlive its PulseAudio server."""
    null_node = "factory.name=support.null-audio-sink audio.position=[MONO] object.linger=true"
    classes = {STANDBY: "Audio/Source/Virtual", STANDBY_SINK: "Audio/Sink"}
    return {name: f"{{ {null_node} {_node_properties(name, media_class)} }}" for name, media_class in classes.items()}


def _pipewire_pair(source: str, sink: str) -> list[Module]:
    """One module with both ends, so there is no link between them that the server could make to something else."""
    ends = (
        f"source_output_properties='{_node_properties(sink, 'Audio/Sink')}' "
        f"sink_input_properties='{_node_properties(source, 'Audio/Source')}'"
    )
    return [("module-loopback", f"{_SHAPE} latency_msec=0 {ends}")]


def _unload(server: "SoundServer", *names: str) -> bool:
    """Sources go before their sinks. Returns whether there was anything to unload."""
    modules, found = server.module_arguments(), False
    for name in names:
        for index, arguments in modules.items():
            if re.search(rf"\b(?:sink_|source_|node\.)name={name}(?:\s|$)", arguments):
                server.unload_module(index)
                found = True
    return found


def _has(server: "SoundServer", graph: SoundGraph, *names: str) -> bool:
    """On PipeWire, the devices that voiceveil 0.2.0 left behind have other priorities, and do not count."""
    devices = [node for node in graph.nodes if node.kind in (Kind.SOURCE, Kind.SINK) and node.name in names]
    if server.pipewire():
        devices = [node for node in devices if node.priority == _PRIORITIES[node.name]]
    return {node.name for node in devices} == set(names)


def _wait_for(server: "SoundServer", *names: str) -> None:
    if not server.settles(lambda graph: _has(server, graph, *names)):
        raise DeviceError(f"The sound server did not create {names[0]}. Restart it, and run `voiceveil doctor`.")


def _replace_pair(server: "SoundServer", source: str, sink: str, modules: list[Module]) -> None:
    _unload(server, source, sink)
    for module in modules:
        server.load_module(*module)
    _wait_for(server, source, sink)


def _create_pair(server: "SoundServer", source: str, sink: str) -> None:
    _replace_pair(server, source, sink, (_pipewire_pair if server.pipewire() else _pulse_pair)(source, sink))


def _create_standby(server: "SoundServer", graph: SoundGraph) -> None:
    if not server.pipewire():
        _replace_pair(server, STANDBY, STANDBY_SINK, pulse_standby())
        return
    for name, properties in pipewire_standby().items():
        if not _has(server, graph, name):
            run_tool("pw-cli", "create-node", "adapter", properties)
    _wait_for(server, STANDBY, STANDBY_SINK)
    _unload(server, STANDBY)  # 0.2.0 made it as a module


def create_missing(server: "SoundServer", graph: SoundGraph) -> bool:
    """Returns whether anything was missing."""
    has_standby, has_microphone = _has(server, graph, STANDBY, STANDBY_SINK), _has(server, graph, SOURCE, FEED)
    if not has_standby:
        _create_standby(server, graph)
    if not has_microphone:
        if not server.pipewire():
            server.set_default(Kind.SOURCE, STANDBY)
        _create_pair(server, SOURCE, FEED)
    return not (has_standby and has_microphone)


@contextlib.contextmanager
def on_trial(server: "SoundServer") -> Iterator[tuple[str, str]]:
    """The virtual microphone if it is there, or else a twin of it that leaves the default alone."""
    if server.graph().find(Kind.SOURCE, SOURCE):
        yield FEED, SOURCE
        return
    try:
        _create_pair(server, _TRIAL, _TRIAL_FEED)
        yield _TRIAL_FEED, _TRIAL
    finally:
        _unload(server, _TRIAL, _TRIAL_FEED)


def remove(server: "SoundServer", microphone: str | None) -> bool:
    """Gives the default back, to `microphone` if the user's choice is one of ours. Returns whether any was there."""
    graph = server.graph()
    present = {node.name for node in graph.nodes if node.kind in (Kind.SOURCE, Kind.SINK) and is_ours(node.name)}
    if microphone and is_ours(graph.chosen_source):
        server.set_default(Kind.SOURCE, microphone)
    _unload(server, *_NAMES)
    if server.pipewire():
        for name in present & {STANDBY, STANDBY_SINK}:
            run_tool("pw-cli", "destroy", name)
    server.settles(lambda graph: not is_ours(graph.default_source) and not graph.find(Kind.SOURCE, STANDBY))
    return bool(present)

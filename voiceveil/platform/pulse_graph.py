"""Reads the graph of PulseAudio itself."""

from typing import Any

import pulsectl

from voiceveil.platform.sound_graph import Kind, Link, Node, SoundGraph, is_bluetooth, printable

_NOBODY = 0xFFFF_FFFF


def _is_turned_down(entry: Any) -> bool:
    return bool(entry.volume.values) and not any(entry.volume.values)


def _device(kind: Kind, device: Any, filters: set[int]) -> Node:
    return Node(
        kind,
        device.index,
        device.name,
        device.description,
        group=str(device.owner_module) if device.owner_module in filters else None,
        muted=bool(device.mute),
        turned_down=_is_turned_down(device),
        is_bluetooth=is_bluetooth(device.name, device.proplist),
    )


def _stream(kind: Kind, stream: Any) -> Node:
    return Node(
        kind,
        stream.index,
        printable(stream.proplist.get("application.name") or stream.name),
        group=str(stream.owner_module) if stream.client == _NOBODY else None,
        muted=bool(stream.mute),
        turned_down=_is_turned_down(stream),
        is_meter=stream.resample_method == "peaks",
    )


def read_graph(server: pulsectl.Pulse) -> SoundGraph:
    info = server.server_info()
    recorders, players = server.source_output_list(), server.sink_input_list()
    # A stream without a client belongs to one of the server's modules.
    filters = {stream.owner_module for stream in (*recorders, *players) if stream.client == _NOBODY}
    sinks = {sink.index: _device(Kind.SINK, sink, filters) for sink in server.sink_list()}
    sources, monitors = {}, {}
    for source in server.source_list():
        if source.monitor_of_sink == _NOBODY:
            sources[source.index] = _device(Kind.SOURCE, source, filters)
        elif source.monitor_of_sink in sinks:
            monitors[source.index] = sinks[source.monitor_of_sink]
    nodes, links = [*sinks.values(), *sources.values()], []
    for recorder in recorders:
        nodes.append(node := _stream(Kind.RECORDER, recorder))
        if start := sources.get(recorder.source) or monitors.get(recorder.source):
            links.append(Link(start, node))
    for player in players:
        nodes.append(node := _stream(Kind.PLAYER, player))
        if player.sink in sinks and not player.corked:
            links.append(Link(node, sinks[player.sink]))
    return SoundGraph(nodes, links, info.default_source_name, info.default_sink_name, info.default_source_name)

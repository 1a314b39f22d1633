"""The guard's rules for the sound server: apps get the virtual microphone, and only the filter plays into it."""

import logging
import shlex
import time
from collections.abc import Callable, Collection

from voiceveil.platform import virtual_mic
from voiceveil.platform.exposure import LOOPBACK, Exposure, is_own, usual_microphone
from voiceveil.platform.sound_graph import Kind, Link, Node, SoundGraph
from voiceveil.platform.sound_server import SoundServer

_log = logging.getLogger(__name__)
# PipeWire does not say whether a move worked. A stream that is still in place after this long is muted.
_MOVE_TIMEOUT_S = 0.25
_STREAMS = (Kind.RECORDER, Kind.PLAYER)


class RoutingRepair:
    """For one life of the sound server. `muted_apps` are the names of those that it muted, and has to unmute."""

    def __init__(self, server: SoundServer, muted_apps: Collection[str], notify: Callable[[str], None]) -> None:
        self._server, self._notify = server, notify
        self.muted_apps = set(muted_apps)
        self._moves_asked_at: dict[tuple[Kind, int], float] = {}
        self._pinned: set[tuple[int, int]] = set()
        self._last_output: str | None = None

    def repair(self, graph: SoundGraph, allowed: Collection[str], microphone: str | None) -> None:
        """`microphone` is the one that would be the default without voiceveil."""
        if virtual_mic.create_missing(self._server, graph):
            graph = self._server.graph()
        exposure = Exposure(graph, allowed)
        if not exposure.virtual:
            return
        if self._take_default(graph):
            return  # the apps that follow it are on their way
        diverted = self._close_leaks(graph, exposure, exposure.virtual, self._keep_output(graph))
        self._moves_asked_at = {key: at for key, at in self._moves_asked_at.items() if key in diverted}
        for link in exposure.loops():
            if real := usual_microphone(graph, microphone, exposure.real_microphones):
                _log.warning("Opening a loop")
                self._server.move(link.end, real)
        for app in exposure.stranded():
            self._server.move(app, exposure.virtual)
        linked = {node for link in graph.links for node in (link.start, link.end)}
        still_muted = {node.name for node in linked if (node.kind, node.index) in diverted}
        self.unmute([node for node in linked if node.name not in still_muted])
        if not self._server.pipewire():
            self._pin(graph, exposure.virtual)

    def _take_default(self, graph: SoundGraph) -> bool:
        if graph.default_source == virtual_mic.SOURCE:
            return False
        # PipeWire's priorities see to it, in a moment. Asking would overwrite the user's choice of microphone.
        if self._server.pipewire() and (not graph.default_source or virtual_mic.is_ours(graph.default_source)):
            return False
        _log.warning("Taking the default microphone back")
        self._server.set_default(Kind.SOURCE, virtual_mic.SOURCE)
        return not self._server.pipewire()

    def _keep_output(self, graph: SoundGraph) -> Node:
        """Gives the output that apps should play into, and sees to it that the feed is not the default."""
        output = max(
            (node for node in graph.nodes if node.kind is Kind.SINK and node.name != virtual_mic.FEED),
            key=lambda node: (not is_own(node), node.name == graph.default_sink, node.name == self._last_output),
        )
        self._last_output = output.name
        if (
            virtual_mic.is_ours(graph.default_sink)
            and graph.default_sink != output.name
            and not self._server.pipewire()
        ):
            self._server.set_default(Kind.SINK, output.name)
        return output

    def _close_leaks(self, graph: SoundGraph, exposure: Exposure, virtual: Node, output: Node) -> set[tuple[Kind, int]]:
        """Returns the streams that are where they must not be."""
        diverted = set()
        for link in (*exposure.taps(), *exposure.loopbacks()):
            self._divert(graph, link, link.end, virtual)
            diverted.add((link.end.kind, link.end.index))
            name = link.end.name if exposure.is_app(link.end) else LOOPBACK
            self._notify(
                f"Kept your real voice from {name}. To let it through, run: voiceveil allow {shlex.quote(name)}"
            )
        for link in exposure.intrusions():
            self._divert(graph, link, link.start, output)
            diverted.add((link.start.kind, link.start.index))
            self._notify(f"Kept {link.start.name} from playing into the microphone `voiceveil`.")
        return diverted

    def _divert(self, graph: SoundGraph, link: Link, node: Node, device: Node) -> None:
        """Moves the `node` at one end of a `link` to the `device`, or else cuts it off."""
        key, links = (node.kind, node.index), [each for each in graph.links if node in (each.start, each.end)]
        if node.kind not in _STREAMS or len(links) > 1:
            _log.warning("Removing a link that was made by hand")
            self._server.unlink(link)
            return
        if key not in self._moves_asked_at:
            _log.warning("Moving a stream")
            self._moves_asked_at[key] = time.monotonic() if self._server.move(node, device) else -float("inf")
        if time.monotonic() - self._moves_asked_at[key] > _MOVE_TIMEOUT_S and not node.muted:
            _log.warning("Muting a stream that does not move")
            self._server.set_muted(node, True)
            self.muted_apps.add(node.name)

    def unmute(self, nodes: Collection[Node]) -> None:
        """Those of them that were muted here. Any later mute is the user's own, and stays."""
        streams = [node for node in nodes if node.kind in _STREAMS and node.name in self.muted_apps]
        for node in streams:
            self._server.set_muted(node, False)
        self.muted_apps -= {node.name for node in streams}

    def _pin(self, graph: SoundGraph, virtual: Node) -> None:
        """PulseAudio moves every recorder along with the default, unless it was once moved away from the default.

        So the standby source is the default for a moment, and the recorders are moved back from it.
        """
        recorders = {(link.end.index, virtual.index): link.end for link in graph.links if link.start is virtual}
        if new := [node for key, node in recorders.items() if key not in self._pinned]:
            self._server.set_default(Kind.SOURCE, virtual_mic.STANDBY)
            for node in new:
                self._server.move(node, virtual)
            self._server.set_default(Kind.SOURCE, virtual_mic.SOURCE)
        self._pinned = set(recorders)

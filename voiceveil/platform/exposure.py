"""Who hears what, read from the sound server's graph."""

from collections.abc import Collection, Iterable

from voiceveil.platform import virtual_mic
from voiceveil.platform.ports import FILTER_CLIENT, OWN_CLIENTS, Audience
from voiceveil.platform.sound_graph import Kind, Link, Node, SoundGraph

# The server numbers its loopbacks anew each time, so they all go by one name.
LOOPBACK = "loopback"
_FILTER_RECORDER = (Kind.RECORDER, FILTER_CLIENT)


def is_own(node: Node) -> bool:
    return virtual_mic.is_ours(node.name) if node.kind in (Kind.SOURCE, Kind.SINK) else node.name in OWN_CLIENTS


def microphones(graph: SoundGraph) -> list[Node]:
    return [node for node in graph.nodes if node.kind is Kind.SOURCE and not is_own(node)]


def chosen_microphone(graph: SoundGraph) -> str | None:
    """The real microphone that the server has as its default, or that the user asked it for."""
    return next((name for name in (graph.default_source, graph.chosen_source) if not virtual_mic.is_ours(name)), None)


def usual_microphone(graph: SoundGraph, last: str | None, among: list[Node] | None = None) -> Node | None:
    """The one that would be the default without voiceveil. `last` is the one that was, when last seen."""
    default = chosen_microphone(graph) or (last if virtual_mic.is_ours(graph.chosen_source) else None)
    return max(
        microphones(graph) if among is None else among,
        key=lambda node: (node.name == default, node.priority, node.name == last),
        default=None,
    )


def _names(nodes: Iterable[Node]) -> tuple[str, ...]:
    return tuple(sorted(node.name for node in nodes))


class Exposure:
    """`microphone` is the filter's input, if it may not be recording yet. Apps in `allowed` may hear the real voice."""

    def __init__(self, graph: SoundGraph, allowed: Collection[str] = (), microphone: str | None = None) -> None:
        self._graph, self._allowed = graph, {name.casefold() for name in allowed}
        self.virtual = graph.find(Kind.SOURCE, virtual_mic.SOURCE)
        self._standby = graph.find(Kind.SOURCE, virtual_mic.STANDBY)
        self._feed = graph.find(Kind.SINK, virtual_mic.FEED)
        self._filtered = graph.downstream(node for node in (self._feed, self.virtual, self._standby) if node)
        recorded = [link.start for link in graph.links if (link.end.kind, link.end.name) == _FILTER_RECORDER]
        self._inputs = {node for node in (*recorded, graph.recordable(microphone)) if node}
        # A source that only passes on the virtual microphone, as a denoiser may, does not carry the real voice.
        self.real_microphones = [node for node in microphones(graph) if node not in self._filtered]
        self._origins = {*self.real_microphones, *self._inputs}

    def is_allowed(self, name: str) -> bool:
        return name.casefold() in self._allowed

    def _builds_a_microphone(self, node: Node) -> bool:
        reached = self._graph.downstream([node])
        return any((each.kind is Kind.SOURCE and not is_own(each)) or each in self._inputs for each in reached)

    def is_app(self, node: Node) -> bool:
        """Whether sound leaves the server here, for anything but a volume meter or voiceveil itself."""
        if node.kind not in (Kind.RECORDER, Kind.OTHER) or node.is_meter or is_own(node):
            return False
        return self._graph.is_dead_end(node) if node.group else not self._builds_a_microphone(node)

    def intrusions(self) -> list[Link]:
        """Links into the virtual microphone from anything but voiceveil."""
        ours = (self._feed, self._standby)
        return [link for link in self._graph.links if link.end in ours and not is_own(link.start)]

    def loopbacks(self) -> list[Link]:
        """Links that lead the real voice into an output, where any app could record it from the monitor."""
        if self.is_allowed(LOOPBACK):
            return []
        return [
            link
            for link in self._graph.links
            if link.start in self._origins
            and link.start.kind is Kind.SOURCE
            and (link.end.kind is Kind.SINK or not (self.is_app(link.end) or self._graph.is_dead_end(link.end)))
            and not is_own(link.end)
            and not self._builds_a_microphone(link.end)
        ]

    def taps(self) -> list[Link]:
        """The links by which apps get the real voice, once the loopbacks and the intrusions are gone."""
        raw = self._graph.downstream(self._origins, without=[*self.loopbacks(), *self.intrusions()])
        return [
            link
            for link in self._graph.links
            if link.start in raw and self.is_app(link.end) and not self.is_allowed(link.end.name)
        ]

    def loops(self) -> list[Link]:
        """Links that lead the virtual microphone back into the filter's input."""
        return [
            link
            for link in self._graph.links
            if link.start in (self.virtual, self._standby)
            and any(node.kind is Kind.SOURCE for node in self._inputs & self._graph.downstream([link.end]))
        ]

    def apps_on(self, source: Node | None) -> list[Node]:
        return [link.end for link in self._graph.links if link.start is source and self.is_app(link.end)]

    def stranded(self) -> list[Node]:
        """The apps that the server has left on the standby source."""
        return self.apps_on(self._standby)

    def is_recorded(self) -> bool:
        """Whether anything at all takes sound from the virtual microphone, a meter or a loopback included."""
        return any(link.start is self.virtual for link in self._graph.links)

    def listeners(self) -> set[Node]:
        return {node for node in self._filtered if self.is_app(node)}

    def audience(self) -> Audience:
        muted_streams = [link for link in self._graph.links if link.end.kind is Kind.RECORDER and link.end.is_silent]
        # What goes round a loop is the filter's own output, and not the real voice.
        origins = self._origins - self._filtered if self.loops() else self._origins
        raw = {node for node in self._graph.downstream(origins, muted_streams) if self.is_app(node)}
        silenced = {node for node in self._graph.downstream(origins) if self.is_app(node)} - raw
        return Audience(
            listeners=_names(self.listeners() - raw),
            raw_listeners=_names(node for node in raw if not self.is_allowed(node.name)),
            allowed_listeners=_names(node for node in raw if self.is_allowed(node.name)),
            silenced_listeners=_names(silenced - self._filtered),
            intruders=_names(link.start for link in self.intrusions() if not link.start.is_silent),
        )

    def blockage(self, virtual: bool) -> str | None:
        """Why apps hear nothing although the filter works, with the remedy."""
        streams = [node for node in self._graph.nodes if node.name == FILTER_CLIENT]
        if any(node.is_silent for node in streams):
            return f"The stream “{FILTER_CLIENT}” is muted in the system's volume mixer. Unmute it there."
        if not virtual:
            return None
        for device in (self.virtual, self._feed):
            if device and device.is_silent:
                return f"`{device.name}` is muted by a mute key or in the system's sound settings. Unmute it there."
        if self.loops():
            return "The microphone records `voiceveil` itself, in a loop. Set its input to a real microphone."
        if stranded := self.stranded():
            return f"{stranded[0].name} records `{virtual_mic.STANDBY}`. Choose `voiceveil` there."
        if any(node.kind is Kind.PLAYER and self._graph.is_dead_end(node) for node in streams):
            return "The filter's output has been disconnected. It connects again in a few seconds."
        return None

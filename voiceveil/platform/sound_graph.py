"""A sound server's devices and streams, and which way sound flows between them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class Kind(Enum):
    SOURCE = auto()
    SINK = auto()
    RECORDER = auto()
    PLAYER = auto()
    OTHER = auto()  # a PipeWire node that is linked by hand, such as a JACK program


@dataclass(frozen=True, eq=False)
class Node:
    """A sink stands for its monitor too.

    `name` is a device's name, or the name of the app that has the stream. `index` is its number in the PulseAudio
    protocol. The nodes of one of the server's own filters, such as a loopback, share a `group`.
    """

    kind: Kind
    index: int
    name: str
    description: str = ""
    group: str | None = None
    muted: bool = False
    turned_down: bool = False
    pinned: bool = False
    is_meter: bool = False
    is_bluetooth: bool = False
    priority: int = 0

    @property
    def is_silent(self) -> bool:
        return self.muted or self.turned_down


@dataclass(frozen=True)
class Link:
    """`ports` are those that PipeWire joins, a pair for each channel. PulseAudio has none."""

    start: Node
    end: Node
    ports: tuple[tuple[int, int], ...] = ()


@dataclass
class SoundGraph:
    """`chosen_source` is the default that the user asked for, which PipeWire may have overruled."""

    nodes: list[Node]
    links: list[Link]
    default_source: str | None
    default_sink: str | None
    chosen_source: str | None
    _next: dict[Node, list[Node]] = field(init=False)

    def __post_init__(self) -> None:
        self._next = defaultdict(list)
        for link in self.links:
            self._next[link.start].append(link.end)
        groups = defaultdict(list)
        for node in self.nodes:
            if node.group:
                groups[node.group].append(node)
        for members in groups.values():
            for entrance in members:
                self._next[entrance] += _exits(entrance, members)

    def find(self, kind: Kind, name: str | None) -> Node | None:
        return next((node for node in self.nodes if (node.kind, node.name) == (kind, name)), None)

    def recordable(self, name: str | None) -> Node | None:
        """The source of this name, or the sink whose monitor it is."""
        if name and name.endswith(".monitor"):
            return self.find(Kind.SINK, name.removesuffix(".monitor"))
        return self.find(Kind.SOURCE, name)

    def inputs(self, node: Node) -> list[Link]:
        return [link for link in self.links if link.end is node]

    def downstream(self, starts: Iterable[Node], without: Iterable[Link] = ()) -> set[Node]:
        """The `starts`, and all that their sound would reach `without` some links."""
        cut = {(link.start, link.end) for link in without}
        reached = set(starts)
        waiting = list(reached)
        while waiting:
            node = waiting.pop()
            found = {end for end in self._next[node] if (node, end) not in cut} - reached
            reached |= found
            waiting += found
        return reached

    def is_dead_end(self, node: Node) -> bool:
        return not self._next[node]


def _exits(entrance: Node, members: list[Node]) -> list[Node]:
    """Where sound leaves a filter. An echo canceller has two paths: recorder to source, and sink to player."""
    preferred = {Kind.RECORDER: (Kind.SOURCE, Kind.PLAYER), Kind.SINK: (Kind.PLAYER, Kind.SOURCE)}
    for kind in preferred.get(entrance.kind, ()):
        if exits := [node for node in members if node.kind is kind]:
            return exits
    return []


def printable(name: object) -> str:
    """Apps choose their own names, which end up in terminals and notices."""
    return "".join(character if character.isprintable() else " " for character in str(name or "an unnamed app"))[:80]


def is_bluetooth(name: str, properties: Mapping[str, object]) -> bool:
    return properties.get("device.bus") == "bluetooth" or name.startswith("bluez_")

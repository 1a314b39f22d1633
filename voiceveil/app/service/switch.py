"""Where a finished graph is handed to the audio thread, and where every failure becomes silence."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic

from voiceveil.app.service.stream import Output, Stream
from voiceveil.dsp.graph import Chain, Node, Samples
from voiceveil.errors import explain
from voiceveil.platform.ports import STALE_S

_RETRY_S = 0.5
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Graph(Generic[Output]):
    """The input passes the `gate` of "only my voice" first."""

    stream: Stream[Output]
    gate: Node = field(default_factory=Chain)


@dataclass(frozen=True)
class _Selection(Generic[Output]):
    graph: Graph[Output]
    error: Exception | None = None
    problem: str | None = None


class Switch(Generic[Output]):
    """Other threads call `select`, `hold` and `fail`, and read the properties. The rest is the audio thread's."""

    def __init__(self, silent: Stream[Output]) -> None:
        self.silent, self._silent_graph = silent, Graph(silent)
        self._active = self._wanted = _Selection(self._silent_graph)
        self.decided = threading.Event()
        self.failures = 0
        self._failure: str | None = None
        self._failed_at = self._processed_at = -float("inf")

    def select(self, graph: Graph[Output] | None) -> None:
        """None mutes."""
        self._wanted = _Selection(graph or self._silent_graph)
        self.decided.set()

    def hold(self) -> None:
        """Silence, until the graph that is being built is selected."""
        self.decided.clear()
        self._wanted = _Selection(self._silent_graph)

    def fail(self, error: Exception) -> None:
        """Silence, since the graph could not be built."""
        self._wanted = _Selection(self._silent_graph, error, explain(error))
        self.decided.set()

    @property
    def delay_s(self) -> float:
        graph = self._wanted.graph
        return graph.gate.delay_s + graph.stream.delay_s

    @property
    def problem(self) -> str | None:
        wanted = self._wanted
        return wanted.problem or self._failure or wanted.graph.stream.problem

    @property
    def loading(self) -> bool:
        return self._wanted.graph.stream.loading

    def process(self, block: Samples) -> Output:
        if not len(block):
            return self.silent.process(block)
        # Only sound that is playing needs a fade. After a pause, the old level gets nothing of the new input.
        playing = self._active.graph is not self._silent_graph and time.monotonic() - self._processed_at < STALE_S
        if self._wanted is not self._active and playing:
            output = self._guarded(self._active.graph.stream.fade_out, block)
            self._follow()
            return output
        self._follow()
        output = self._guarded(self._active.graph.stream.process, block)
        self._processed_at = time.monotonic()
        return output

    def finish(self) -> Output:
        """At the input's end: what is left. Raises if the output is silence for want of a graph."""
        self._follow()
        if self._active.error:
            raise self._active.error
        return self._active.graph.stream.finish()

    def reset(self) -> None:
        """Drops the speech in flight, so that nothing said before a stall comes out after it."""
        self._follow()
        self._active.graph.gate.reset()
        self._active.graph.stream.reset()

    def _follow(self) -> None:
        if (wanted := self._wanted) is not self._active:
            self._active.graph.gate.reset()
            self._active.graph.stream.discard()
            self._active = wanted

    def _guarded(self, work: Callable[[Samples], Output], block: Samples) -> Output:
        # A failure stands for a while: a model that runs every fourth block must not seem well in between.
        if time.monotonic() - self._failed_at < _RETRY_S:
            return self.silent.process(block)
        try:
            output = work(self._active.graph.gate.process(block))
        except Exception as error:
            _log.exception("The model failed")
            self._failure = f"The model failed: {error}. It is tried again. If this stays, run `voiceveil doctor`."
            self.failures += 1
            self._failed_at = time.monotonic()
            self.reset()
            return self.silent.process(block)
        if time.monotonic() - self._failed_at > 2 * _RETRY_S:
            self._failure = None
        return output

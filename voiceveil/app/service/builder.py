"""Builds each graph on a thread of its own and swaps it in whole. Until then, others hear silence."""

import logging
import threading
import time
from typing import Generic

from voiceveil.app.service.controller import Plan
from voiceveil.app.service.graphs import GraphFactory
from voiceveil.app.service.stream import Output
from voiceveil.app.service.switch import Graph, Switch
from voiceveil.levels import Level
from voiceveil.treatment import Treatment

_RETRY_S = 5
# A build that takes less is part of a change, and not a state of its own.
_NOTICEABLE_S = 0.5
_log = logging.getLogger(__name__)


class Builder(Generic[Output]):
    """The graph outlasts a mute, so muting and unmuting wait for nothing."""

    def __init__(self, factory: GraphFactory[Output], switch: Switch[Output]) -> None:
        self._factory, self._switch, self._changed = factory, switch, threading.Condition()
        self._plan: Plan | None = None
        self._graph: Graph[Output] | None = None
        self._muted, self._planned_at = True, -float("inf")
        self.error: Exception | None = None
        self.warm = threading.Event()

    @property
    def busy(self) -> bool:
        return not self._switch.decided.is_set()

    @property
    def loading(self) -> bool:
        return self._switch.loading or (self.busy and time.monotonic() - self._planned_at > _NOTICEABLE_S)

    def apply(self, plan: Plan, muted: bool) -> None:
        """Returns at once. Nothing of an earlier plan is heard after it, but for a fade of 5 ms."""
        with self._changed:
            if (plan, muted) == (self._plan, self._muted) and not self.error:
                return
            if plan != self._plan or self.error:
                self._planned_at = time.monotonic() if self._graph else -float("inf")
                self._plan, self._graph, self.error = plan, None, None
                self._changed.notify()
            self._muted = muted
            self._hand_over()

    def mute(self) -> None:
        with self._changed:
            self._muted = True
            self._hand_over()

    def _hand_over(self) -> None:
        audible = self._plan if self._graph and not self._muted else None
        self._factory.limit_to(audible.treatment if audible else Treatment(Level.MUTE))
        if self._muted or self._graph:
            self._switch.select(None if self._muted else self._graph)
        elif self.error:
            self._switch.fail(self.error)
        else:
            self._switch.hold()

    def run(self) -> None:
        self._factory.warm_up()
        self.warm.set()
        while True:
            with self._changed:
                # A build that failed is tried again now and then, since a key store may have been unlocked.
                self._changed.wait_for(lambda: self._plan and not (self._graph or self.error), _RETRY_S)
                plan = None if self._graph else self._plan
            if plan:
                self._build(plan)

    def _build(self, plan: Plan) -> None:
        graph, error, started = None, None, time.monotonic()
        try:
            graph = self._factory.make(plan)
            _log.info("Built the graph of %s in %.2f s", plan.treatment.level, time.monotonic() - started)
        except Exception as failure:
            _log.warning("The graph of %s can't be built", plan.treatment.level, exc_info=True)
            error = failure
        with self._changed:
            if plan == self._plan:
                self._graph, self.error = graph, error
                self._hand_over()

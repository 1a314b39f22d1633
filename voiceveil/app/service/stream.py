"""The one interface of a level at work, whether it gives sound or the link's packets."""

import abc
from typing import Generic, TypeVar

from voiceveil.dsp.graph import Samples

Output = TypeVar("Output", covariant=True)


class Stream(abc.ABC, Generic[Output]):
    """Like a node of the graph, but for its output. Other threads only read `loading` and `problem`."""

    delay_s = 0.0

    @property
    def loading(self) -> bool:
        return False

    @property
    def problem(self) -> str | None:
        """For the status: why it gives nothing at the moment."""
        return None

    @abc.abstractmethod
    def process(self, block: Samples) -> Output: ...

    @abc.abstractmethod
    def fade_out(self, block: Samples) -> Output:
        """Its last block before another stream takes over."""

    @abc.abstractmethod
    def finish(self) -> Output:
        """At the input's end: what it still holds, beyond its delay."""

    @abc.abstractmethod
    def reset(self) -> None:
        """After a stall: drops what would now come out late."""

    def discard(self) -> None:
        """Drops all that it has heard, so that none of it comes out after a mute or at another level."""
        self.reset()

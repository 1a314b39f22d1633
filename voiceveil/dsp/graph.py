"""The streaming node, and the ways to join nodes."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
Memory = NDArray[np.float64]


def silence(count: int) -> Samples:
    return np.zeros(count, np.float32)


class Node(Protocol):
    """One stage of a mono stream. Its output never depends on later input, or on how the input is cut up."""

    @property
    def delay_s(self) -> float:
        """How much later a sound comes out than it went in."""

    def process(self, block: Samples) -> Samples:
        """The output that `block` completes."""

    def reset(self) -> None:
        """Forgets all audio."""


class Chain:
    """Nodes in series."""

    def __init__(self, *nodes: Node) -> None:
        self._nodes = nodes
        self.delay_s = sum(node.delay_s for node in nodes)

    def process(self, block: Samples) -> Samples:
        for node in self._nodes:
            if len(block):
                block = node.process(block)
        return block

    def reset(self) -> None:
        for node in self._nodes:
            node.reset()


class Paced:
    """Gives out exactly as many samples as came in, from a node that may run ahead."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._ahead = silence(0)
        self.delay_s = node.delay_s

    def process(self, block: Samples) -> Samples:
        ready = np.concatenate([self._ahead, self._node.process(block)])
        self._ahead = ready[len(block) :].copy()
        return ready[: len(block)]

    def reset(self) -> None:
        self._node.reset()
        self._ahead = silence(0)


class Mute:
    delay_s = 0.0

    def process(self, block: Samples) -> Samples:
        return silence(len(block))

    def reset(self) -> None:
        pass

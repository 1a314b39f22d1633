"""The content codes: all that crosses from the microphone to the output at the `veil` level.

Each 10 ms frame names its four likeliest sound classes (7 bits each), and says how much less likely
the last three are than the first (3 bits each). That is 37 bits a frame, or 3.7 kbit/s.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.graph import Samples
from voiceveil.dsp.jit import kernel

STATE_COUNT = 118
SILENCE = 0
CANDIDATES = 4
ABSENT = 7
NATS_PER_RANK = 0.55
_WEIGHTS = np.append(np.exp(-NATS_PER_RANK * np.arange(ABSENT)), 0).astype(np.float32)


@dataclass(frozen=True)
class Codes:
    """Both arrays are (frames, CANDIDATES). A rank of 0 is the likeliest, and an absent candidate names silence."""

    states: NDArray[np.uint8]
    ranks: NDArray[np.uint8]

    @property
    def is_silent(self) -> bool:
        return not self.states.any()

    def shares(self) -> Samples:
        """(frames, STATE_COUNT), each row summing to one: what the voice model reads."""
        weights = _WEIGHTS[self.ranks]
        shares = np.zeros((len(weights), STATE_COUNT), np.float32)
        np.add.at(shares, (np.arange(len(weights))[:, None], self.states), weights / weights.sum(1, keepdims=True))
        return shares


@kernel
def _rank(scores: Samples, speaking: NDArray[np.bool_], states: NDArray[np.uint8], ranks: NDArray[np.uint8]) -> None:
    for frame in range(len(scores)):
        left = scores[frame].copy()
        best = left.max()
        for place in range(CANDIDATES):
            state = left.argmax()
            rank = min(np.rint((best - left[state]) / NATS_PER_RANK), ABSENT)
            ranks[frame, place] = rank if speaking[frame] or place == 0 else ABSENT
            states[frame, place] = state if speaking[frame] and rank < ABSENT else SILENCE
            left[state] = -np.inf


def quantize(log_probabilities: Samples, speaking: NDArray[np.bool_]) -> Codes:
    """Frames where nobody is `speaking` all get one and the same code, so they say nothing of the room."""
    states, ranks = np.empty((2, len(speaking), CANDIDATES), np.uint8)
    _rank(log_probabilities, speaking, states, ranks)
    return Codes(states, ranks)

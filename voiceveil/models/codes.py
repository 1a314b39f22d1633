"""The content codes: all that crosses from the microphone to the output at the `veil` level.

Each 10 ms frame names its four likeliest sound classes (7 bits each), and says how much less likely
the last three are than the first (3 bits each). That is 37 bits a frame, or 3.7 kbit/s.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.graph import Samples

STATE_COUNT = 118
SILENCE = 0
CANDIDATES = 4
ABSENT = 7
_NATS_PER_RANK = 0.55
_WEIGHTS = np.append(np.exp(-_NATS_PER_RANK * np.arange(ABSENT)), 0).astype(np.float32)


@dataclass(frozen=True)
class Codes:
    """Both arrays are (frames, CANDIDATES). A rank of 0 is the likeliest, and an absent candidate names silence."""

    states: NDArray[np.uint8]
    ranks: NDArray[np.uint8]

    def shares(self) -> Samples:
        """(frames, STATE_COUNT), each row summing to one: what the voice model reads."""
        weights = _WEIGHTS[self.ranks]
        shares = np.zeros((len(weights), STATE_COUNT), np.float32)
        np.add.at(shares, (np.arange(len(weights))[:, None], self.states), weights / weights.sum(1, keepdims=True))
        return shares


def quantize(log_probabilities: Samples, speaking: NDArray[np.bool_]) -> Codes:
    """Frames where nobody is `speaking` all get one and the same code, so they say nothing of the room."""
    states = np.argsort(-log_probabilities)[:, :CANDIDATES]
    best = np.take_along_axis(log_probabilities, states, 1)
    ranks = np.minimum(np.rint((best[:, :1] - best) / _NATS_PER_RANK), ABSENT)
    ranks[~speaking, 1:] = ABSENT
    states[(ranks == ABSENT) | ~speaking[:, None]] = SILENCE
    return Codes(states.astype(np.uint8), ranks.astype(np.uint8))

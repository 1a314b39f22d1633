"""Gives each call a made-up accent, which covers what the codes keep of the speaker's own."""

import math

import numpy as np

from voiceveil.dsp.graph import Samples
from voiceveil.models.codes import SILENCE, STATE_COUNT

# Silence, and then three states for each phone.
_PHONE_OF = (np.arange(STATE_COUNT) + 2) // 3
_PHONE_COUNT = _PHONE_OF[-1] + 1
# Standard deviations, in nats. More of each makes two calls harder to link, and costs words.
_BIAS, _SURENESS, _RIVALRY = 0.8, 0.4, 0.5


class Draw:
    """Favours some sounds, and makes each more or less distinct from its rivals, in the same way for the whole call.

    Noise that changed within a call would average out. Without a `seed`, it comes from the system's randomness.
    """

    def __init__(self, seed: int | None = None) -> None:
        rng = np.random.default_rng(seed)
        biases = _BIAS / math.sqrt(2) * (rng.normal(size=_PHONE_COUNT)[_PHONE_OF] + rng.normal(size=STATE_COUNT))
        biases[SILENCE] = 0
        sureness = _SURENESS / math.sqrt(2) * (rng.normal() + rng.normal(size=(_PHONE_COUNT, 1)))
        factors = np.exp(sureness + _RIVALRY * rng.normal(size=(_PHONE_COUNT, _PHONE_COUNT)))
        self._biases, self._factors = biases.astype(np.float32), factors[_PHONE_OF][:, _PHONE_OF].astype(np.float32)

    def disguise(self, log_probabilities: Samples) -> Samples:
        """(frames, states) to each state's gap to the best."""
        scores = log_probabilities + self._biases
        return np.asarray((scores - scores.max(1, keepdims=True)) * self._factors[scores.argmax(1)])

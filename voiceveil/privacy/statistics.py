"""Local differential privacy, by OpenDP: the noise is added on the device, and covers all of its user's answers."""

import math
from typing import Any

import numpy as np

from voiceveil.dsp.graph import Memory
from voiceveil.errors import UserError

MODEL_EPSILON, QUESTION_EPSILON = 2.0, math.log(3)
# How far a device's weights may lie from the rule's, summed over all weights. More would need more noise.
LARGEST_CHANGE = 3.0
_TRUTHFUL = 0.75
# What a population's mean change of one weight is expected to be.
_USUAL_CHANGE = 0.5
_ADVICE = 'Sharing statistics needs the extra `statistics`. Run `pip install ".[statistics]"` in the clone.'


def _opendp() -> Any:
    try:
        from opendp import prelude
    except ImportError as error:
        raise UserError(_ADVICE) from error
    prelude.enable_features("contrib")
    return prelude


def bounded(change: Memory) -> Memory:
    return change / max(1, np.abs(change).sum() / LARGEST_CHANGE * (1 + 1e-9))


def noisy_change(change: Memory, epsilon: float = MODEL_EPSILON) -> list[float]:
    """Any two devices' bounded changes differ by at most twice the bound, which Laplace noise covers."""
    dp = _opendp()
    space = dp.vector_domain(dp.atom_domain(T=float, nan=False)), dp.l1_distance(T=float)
    mechanism = dp.m.make_laplace(*space, scale=2 * LARGEST_CHANGE / epsilon * (1 + 1e-9))
    if not mechanism.check(2 * LARGEST_CHANGE, epsilon):
        raise UserError("OpenDP does not confirm the privacy of this noise, so nothing is shared.")
    return [round(value, 2) for value in mechanism(bounded(change).tolist())]


def randomized(truth: bool) -> bool:
    """The truth three times in four."""
    return bool(_opendp().m.make_randomized_response_bool(_TRUTHFUL)(truth))


def pooled_change(changes: Memory, epsilon: float = MODEL_EPSILON) -> Memory:
    """The mean, drawn towards no change as far as it may be mere noise."""
    scale = 2 * LARGEST_CHANGE / epsilon
    # No honest device strays this far, and one that lies should not outweigh the rest.
    changes = changes.clip(-LARGEST_CHANGE - 8 * scale, LARGEST_CHANGE + 8 * scale)
    return bounded(changes.mean(0) * _USUAL_CHANGE**2 / (_USUAL_CHANGE**2 + 2 * scale**2 / len(changes)))


def estimate_share(answers: list[bool]) -> tuple[float, float, float]:
    """The true share of yes, and its 95% interval, from Wilson's for the randomized answers."""
    count, seen, z = len(answers), sum(answers) / len(answers), 1.96
    middle = (seen + z**2 / 2 / count) / (1 + z**2 / count)
    half = z * math.sqrt(seen * (1 - seen) / count + z**2 / 4 / count**2) / (1 + z**2 / count)
    share, low, high = (
        min(1.0, max(0.0, (each - 1 + _TRUTHFUL) / (2 * _TRUTHFUL - 1)))
        for each in (seen, middle - half, middle + half)
    )
    return share, low, high

"""Could a secret be told here, and how loudly? By a fixed rule at first, then also by the user's own answers."""

import math
import time

import numpy as np

from voiceveil.app.room.estimate import Estimate
from voiceveil.app.store.records import ROOM, RoomAnswer
from voiceveil.dsp.graph import Memory
from voiceveil.errors import UserError

FEATURES = ("constant", "reach", "others", "others times reach", "reverberation", "quiet", "rumble")
SECRET_RULE = np.array([3, -1.5, -1.5, -5, 0, 0, 0])
LOUDNESS_RULE = np.array([4, -1, -0.8, -2.2, 0, 0, 0])
# How far each weight may leave the rule. The last three tell places apart: an answer counts most where it was given.
PRIOR_DEVIATIONS = np.array([0.5, 0.7, 1.2, 1.2, 2.5, 2.5, 2.5])
MOST_ANSWERS = 1_000


def features_of(overheard_m: float, others: bool, rt60_s: float, snr_db: float, rumble_db: float) -> tuple[float, ...]:
    """Each lies between -1 and 1. `rumble_db` is how much more the noise covers low octaves than high ones."""
    reach = min(1, max(0, math.log(overheard_m / 0.5) / math.log(60)))
    place = np.array([math.log(rt60_s / 0.5), (snr_db - 20) / 20, rumble_db / 20])
    return tuple(round(float(each), 2) for each in (1, reach, others, others * reach, *place.clip(-1, 1)))


def logistic(scores: Memory) -> Memory:
    return np.asarray((1 + np.tanh(scores / 2)) / 2)


def fit_secret(start: Memory, features: Memory, answers: Memory) -> Memory:
    """Logistic regression with a Gaussian prior at `start`. Each step lowers a bound on the loss, so it converges."""
    step, weights = np.linalg.inv(features.T @ features / 4 + np.diag(PRIOR_DEVIATIONS**-2)), start
    for _ in range(100):
        weights = weights - step @ (
            features.T @ (logistic(features @ weights) - answers) + (weights - start) / PRIOR_DEVIATIONS**2
        )
    return weights


def fit_loudness(features: Memory, answers: Memory) -> Memory:
    misses = answers - features @ LOUDNESS_RULE
    changes = np.linalg.solve(features.T @ features + np.diag(4 / PRIOR_DEVIATIONS**2), features.T @ misses)
    return np.asarray(LOUDNESS_RULE + changes)


def stored_answers() -> tuple[Memory, Memory, Memory]:
    """The features, whether a secret could be told, and how loudly."""
    answers = ROOM.read().answers
    return (
        np.array([each.features for each in answers], float).reshape(-1, len(FEATURES)),
        np.array([each.secret for each in answers], float),
        np.array([each.loudness for each in answers], float),
    )


class AdviceModel:
    """Predicts how the user would answer both questions in a place."""

    def __init__(self, secret_weights: Memory = SECRET_RULE, loudness_weights: Memory = LOUDNESS_RULE) -> None:
        self.secret_weights, self.loudness_weights = secret_weights, loudness_weights

    @classmethod
    def from_answers(cls) -> "AdviceModel":
        features, secrets, loudnesses = stored_answers()
        start = np.array(ROOM.read().pooled or SECRET_RULE, float)
        return cls(fit_secret(start, features, secrets), fit_loudness(features, loudnesses))

    def secret_ok(self, features: tuple[float, ...]) -> float:
        return round(float(logistic(self.secret_weights @ features)), 2)

    def loudness(self, features: tuple[float, ...]) -> int:
        return min(5, max(1, round(float(self.loudness_weights @ features))))


def remember_answer(place: Estimate, secret: bool, loudness: int) -> None:
    if place.features is None:
        raise UserError("The answer was not stored, since too little is known of this place. Speak, and answer again.")
    answer = RoomAnswer(time.strftime("%Y-%m-%d"), place.features, secret, loudness)
    with ROOM.editing() as room:
        room.answers = [*room.answers, answer][-MOST_ANSWERS:]

"""The device's side of private statistics."""

import json
from typing import Any

import numpy as np

from voiceveil.app.data import budget
from voiceveil.app.data.questions import QUESTIONS
from voiceveil.app.room import advice
from voiceveil.app.store.ledger import note_sending
from voiceveil.app.store.peers import Peer
from voiceveil.app.store.records import ROOM, UNSENT, Statistics
from voiceveil.app.store.settings import load_settings
from voiceveil.errors import UserError
from voiceveil.levels import Level
from voiceveil.link.wire import LinkError
from voiceveil.privacy import statistics

MODEL = "room_model"


def cost(items: list[str]) -> float:
    return sum(statistics.MODEL_EPSILON if item == MODEL else statistics.QUESTION_EPSILON for item in items)


def _draw(item: str) -> bool | list[float]:
    features, secrets, _ = advice.stored_answers()
    if item == MODEL:
        return statistics.noisy_change(advice.fit_secret(advice.SECRET_RULE, features, secrets) - advice.SECRET_RULE)
    settings, others = load_settings(), features[:, advice.FEATURES.index("others")]
    truths = (
        settings.microphone_distance == "headset",
        settings.level is Level.WORDS,
        bool(2 * others.sum() > len(others)),
    )
    return statistics.randomized(dict(zip(QUESTIONS, truths, strict=True))[item])


def prepare(peer: Peer, items: list[str]) -> Statistics:
    """Exactly what would leave. It stays the same until it is sent: picking among draws would undo the noise."""
    if not peer.statistics:
        raise UserError(f"Statistics are off for {peer.name}. `voiceveil data share {peer.name} --on` turns them on.")
    budget.check(peer.id, peer.name, cost(items))
    with UNSENT.editing() as document:
        drawn = document.setdefault(peer.id, {})
        drawn |= {item: _draw(item) for item in items if item not in drawn}
    return {item: drawn[item] for item in items}


def send(peer: Peer, values: Statistics) -> None:
    with peer.session() as channel:
        budget.charge(peer.id, peer.name, cost(list(values)))
        note_sending(peer.name, f"noisy statistics: {json.dumps(values)}")
        channel.send(request="statistics", **values)
        channel.receive().take("counted", bool)
    with UNSENT.editing() as document:
        document[peer.id] = {item: each for item, each in document.get(peer.id, {}).items() if item not in values}


def adopt_pooled_model(peer: Peer) -> int:
    """The number of devices behind it. The user's own answers still come on top."""
    with peer.session() as channel:
        channel.send(request="pooled_model")
        answer = channel.receive()
    change = np.array(valid_change(answer.take(MODEL, list)))
    with ROOM.editing() as room:
        room.pooled = (advice.SECRET_RULE + statistics.bounded(change)).round(3).tolist()
    return answer.take("devices", int)


def valid_change(values: list[Any]) -> list[float]:
    if len(values) != len(advice.FEATURES) or not all(
        type(each) in (int, float) and abs(each) < 1e6 for each in values
    ):
        raise LinkError(f"A room model must be {len(advice.FEATURES)} numbers.")
    return values

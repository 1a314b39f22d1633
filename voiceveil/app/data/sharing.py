"""The device's side of private statistics."""

import json
from typing import Any

import numpy as np

from voiceveil.app.data import budget
from voiceveil.app.data.questions import QUESTIONS
from voiceveil.app.room import tact
from voiceveil.app.store import vault
from voiceveil.app.store.ledger import note_sending
from voiceveil.app.store.peers import Peer
from voiceveil.app.store.settings import load_settings
from voiceveil.errors import UserError
from voiceveil.link.wire import LinkError
from voiceveil.privacy import statistics

MODEL = "room_model"


def cost(items: list[str]) -> float:
    return sum(statistics.MODEL_EPSILON if item == MODEL else statistics.QUESTION_EPSILON for item in items)


def _draw(item: str) -> object:
    features, secrets, _ = tact.stored_answers()
    if item == MODEL:
        return statistics.noisy_change(tact.fit_secret(tact.SECRET_RULE, features, secrets) - tact.SECRET_RULE)
    settings, others = load_settings(), features[:, tact.FEATURES.index("others")]
    truths = settings.microphone_distance == "headset", settings.level == "words", bool(2 * others.sum() > len(others))
    return statistics.randomized(dict(zip(QUESTIONS, truths, strict=True))[item])


def prepare(peer: Peer, items: list[str]) -> dict[str, Any]:
    """Exactly what would leave. It stays the same until it is sent: picking among draws would undo the noise."""
    if not peer.statistics:
        raise UserError(f"Statistics are off for {peer.name}. `voiceveil data share {peer.name} --on` turns them on.")
    budget.check(peer.id, peer.name, cost(items))
    with vault.editing("drawn") as document:
        drawn = document.setdefault(peer.id, {})
        drawn |= {item: _draw(item) for item in items if item not in drawn}
    return {item: drawn[item] for item in items}


def send(peer: Peer, values: dict[str, Any]) -> None:
    with peer.session() as channel:
        budget.charge(peer.id, peer.name, cost(list(values)))
        note_sending(peer.name, f"noisy statistics: {json.dumps(values)}")
        channel.send(request="statistics", **values)
        channel.receive().take("counted", bool)
    with vault.editing("drawn") as document:
        document[peer.id] = {item: each for item, each in document.get(peer.id, {}).items() if item not in values}


def adopt_pooled_model(peer: Peer) -> int:
    """The number of devices behind it. The user's own answers still come on top."""
    with peer.session() as channel:
        channel.send(request="pooled_model")
        answer = channel.receive()
    change = np.array(valid_change(answer.take(MODEL, list)))
    with vault.editing("room") as room:
        room["pooled"] = (tact.SECRET_RULE + statistics.bounded(change)).round(3).tolist()
    return answer.take("devices", int)


def valid_change(values: list[Any]) -> list[float]:
    if len(values) != len(tact.FEATURES) or not all(type(each) in (int, float) and abs(each) < 1e6 for each in values):
        raise LinkError(f"A room model must be {len(tact.FEATURES)} numbers.")
    return values

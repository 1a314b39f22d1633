"""The peer's side of private statistics. Each device's latest contribution counts once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from voiceveil.app.data.questions import QUESTIONS
from voiceveil.app.data.sharing import MODEL, valid_change
from voiceveil.app.store.records import HELD, Statistics
from voiceveil.link.wire import Channel, LinkError, Message
from voiceveil.privacy import statistics


@dataclass(frozen=True)
class PooledModel:
    devices: int
    change: list[float]

    def describe(self, _item: str) -> str:
        return f"The room model's change: {self.change} (devices: {self.devices})"


@dataclass(frozen=True)
class PooledAnswer:
    """The share of yes, with its 95% interval."""

    devices: int
    share: float
    interval: tuple[float, float]

    def describe(self, item: str) -> str:
        low, high = self.interval
        return f"{QUESTIONS[item]} {self.share:.0%} yes, 95% interval {low:.0%} to {high:.0%} (devices: {self.devices})"


def _contributions(item: str) -> list[Any]:
    return [each[item] for each in HELD.read().statistics.values() if item in each]


def count(channel: Channel, holder: str, message: Message) -> str:
    values: Statistics = {name: message.take(name, bool) for name in QUESTIONS if message.has(name)}
    if message.has(MODEL):
        values[MODEL] = valid_change(message.take(MODEL, list))
    with HELD.editing() as held:
        held.statistics.setdefault(holder, {}).update(values)
    channel.send(counted=True)
    return "its noisy statistics are counted"


def _pooled_model() -> PooledModel | None:
    if not (changes := _contributions(MODEL)):
        return None
    return PooledModel(len(changes), statistics.pooled_change(np.array(changes)).round(3).tolist())


def summary() -> dict[str, PooledModel | PooledAnswer]:
    """By item, for those that some device has shared."""
    found: dict[str, PooledModel | PooledAnswer] = {}
    if model := _pooled_model():
        found[MODEL] = model
    for name in QUESTIONS:
        if answers := _contributions(name):
            share, low, high = (round(each, 3) for each in statistics.estimate_share(answers))
            found[name] = PooledAnswer(len(answers), share, (low, high))
    return found


def offer_model(channel: Channel, _holder: str, _: Message) -> str:
    if not (model := _pooled_model()):
        raise LinkError("No device has shared a room model yet.")
    channel.send(devices=model.devices, **{MODEL: model.change})
    return "it fetched the pooled room model"


REQUESTS = {"statistics": count, "pooled_model": offer_model}

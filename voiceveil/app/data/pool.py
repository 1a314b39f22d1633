"""The peer's side of private statistics. Each device's latest contribution counts once."""

from typing import Any

import numpy as np

from voiceveil.app.data.questions import QUESTIONS
from voiceveil.app.data.sharing import MODEL, valid_change
from voiceveil.app.store.records import HELD, Statistics
from voiceveil.link.wire import Channel, LinkError, Message
from voiceveil.privacy import statistics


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


def summary() -> dict[str, Any]:
    found: dict[str, Any] = {}
    if changes := _contributions(MODEL):
        found[MODEL] = {
            "devices": len(changes),
            "change": statistics.pooled_change(np.array(changes)).round(3).tolist(),
        }
    for name in QUESTIONS:
        if answers := _contributions(name):
            share, *interval = (round(each, 3) for each in statistics.estimate_share(answers))
            found[name] = {"devices": len(answers), "share": share, "interval": interval}
    return found


def offer_model(channel: Channel, _holder: str, _: Message) -> str:
    if not (model := summary().get(MODEL)):
        raise LinkError("No device has shared a room model yet.")
    channel.send(devices=model["devices"], **{MODEL: model["change"]})
    return "it fetched the pooled room model"


REQUESTS = {"statistics": count, "pooled_model": offer_model}

"""All that is stored: to see, to take along, and to erase."""

import contextlib
import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from voiceveil.app.control import client
from voiceveil.app.data import budget
from voiceveil.app.store import vault
from voiceveil.app.store.atomic import atomically
from voiceveil.app.store.peers import Peer, ask_to_erase, day_of, load_peers
from voiceveil.app.store.settings import load_settings, settings_path

EXPORT_VERSION = 1
ERASE_QUESTION = "Erase your answers, voiceprints, aliases, pairings and records for good?"


def inventory() -> dict[str, Any]:
    """Everything but the keys."""
    peers, room, spent = load_peers().values(), vault.read("room"), budget.spent()
    names, keys = {peer.id: peer.name for peer in peers}, vault.read("voiceprints").get("keys", {})

    def by_name(by_id: dict[str, Any]) -> dict[str, Any]:
        return {names.get(key, key): each for key, each in by_id.items()}

    return {
        "version": EXPORT_VERSION,
        "settings": dataclasses.asdict(load_settings()),
        "room_answers": room.get("answers", []),
        "pooled_room_model": room.get("pooled"),
        "own_voice": vault.read("own-voice") or None,
        "has_alias_secret": bool(vault.read("aliases")),
        "voiceprints": [
            {"service": name, "encrypted": each["encrypted"], "local": not each["peer"], "since": each["since"]}
            for name, each in keys.items()
        ],
        "consents": [peer.consent() for peer in peers],
        "privacy_spent": by_name(spent),
        "drawn_but_not_sent": by_name({key: each for key, each in vault.read("drawn").items() if each}),
        "sent": vault.read("ledger").get("entries", []),
        "held_for_others": {kind: by_name(each) for kind, each in vault.read("held").items() if each},
        "failed_attempts": by_name(vault.read("attempts").get("failures", {})),
    }


def describe() -> str:
    found = inventory()
    stored = [f"Settings: {settings_path()}"]
    if place := vault.key_place():
        stored.append(f"The rest is encrypted in {vault.data_folder()}. The key is in {place}.")
    stored += [f"Answers about places: {len(found['room_answers'])}, with their acoustics"] * bool(
        found["room_answers"]
    )
    stored += ["A pooled room model"] * bool(found["pooled_room_model"])
    stored += ["Noisy statistics that were shown to you, and not sent"] * bool(found["drawn_but_not_sent"])
    stored += ["The secret from which your aliases' voices are drawn"] * found["has_alias_secret"]
    if found["own_voice"]:
        stored.append(f"A template of your voice, for “only my voice”, since {day_of(found['own_voice']['since'])}")
    stored += [
        f"The key to a voiceprint at {each['service']}, since {day_of(each['since'])}" for each in found["voiceprints"]
    ]
    stored += [f"Held for others, {kind}: {', '.join(each)}" for kind, each in found["held_for_others"].items()]
    consents = [f"{peer.name} {peer.describe()}" for peer in load_peers().values()]
    consents += [
        f"Privacy spent on {name}: epsilon {each:.2f} of {budget.BUDGET_EPSILON:.0f}"
        for name, each in found["privacy_spent"].items()
    ]
    sent = [
        f"{day_of(each['first'])}, to {each['to']}: {each['what']}" + f" ({each['times']} times)" * (each["times"] > 1)
        for each in reversed(found["sent"])
    ]
    parts = {"Stored on this device, with no audio": stored, "Consents": consents, "What was sent": sent}
    return "\n\n".join(
        f"{title}\n" + "\n".join(f"  {line}" for line in lines or ["Nothing"]) for title, lines in parts.items()
    )


def export(path: Path, overwrite: bool) -> None:
    with atomically(path, overwrite=overwrite, mode=0o600) as partial:
        partial.write_text(json.dumps(inventory(), indent=1) + "\n", "utf-8")


def erase() -> list[str]:
    """What each peer answered. The settings stay, since their defaults could be weaker than the user's choice."""
    peers: list[Peer] = []
    report = []
    try:
        peers = list(load_peers().values())
    except ValueError:
        report.append("The pairings could not be read, so no peer was asked to erase.")
    vault.erase()
    with contextlib.suppress(ValueError):
        client.request_if_running("reload")
    with ThreadPoolExecutor(8) as pool:
        for peer, problem in zip(peers, pool.map(ask_to_erase, peers), strict=True):
            report.append(
                f"{peer.name} did not confirm: {problem}" if problem else f"{peer.name} confirms that it erased."
            )
    return [*report, "Erased on this device. Only the settings and the privacy budget stay."]

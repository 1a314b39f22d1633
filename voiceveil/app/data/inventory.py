"""All that is stored, to see and to take along. A damaged file is named, and does not hide the others."""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from voiceveil.app.data import budget
from voiceveil.app.store import records, vault
from voiceveil.app.store.aliases import ALIASES
from voiceveil.app.store.atomic import atomically
from voiceveil.app.store.formats import DamagedError, Json, Record
from voiceveil.app.store.ledger import LEDGER, Sending
from voiceveil.app.store.peers import PAIRINGS, Peer, day_of
from voiceveil.app.store.settings import Settings, load_settings, settings_path
from voiceveil.errors import UserError

EXPORT_VERSION = 1
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Inventory:
    """`unreadable` says what is wrong with each file that is left out, and `is_whole` that no personal data is."""

    settings: Settings | None
    privacy_spent: dict[str, float] | None
    room: records.RoomAnswers
    own_voice: records.OwnVoice
    has_alias_secret: bool
    enrollments: dict[str, records.Enrollment]
    peers: list[Peer]
    unsent: dict[str, records.Statistics]
    sent: list[Sending]
    held: records.HeldForOthers
    failed_attempts: dict[str, list[float]]
    unreadable: list[str]
    is_whole: bool

    def by_name(self, by_id: dict[str, _Value]) -> dict[str, _Value]:
        names = {peer.id: peer.name for peer in self.peers}
        return {names.get(peer_id, peer_id): each for peer_id, each in by_id.items()}

    def held_for_others(self) -> dict[str, Json]:
        templates = {
            holder: {
                form.removeprefix("legacy_"): content
                for form, content in msgspec.to_builtins(template).items()
                if content
            }
            for holder, template in self.held.voiceprints.items()
        }
        kinds: dict[str, Json] = {"voiceprints": templates, "statistics": self.held.statistics}
        return {kind: self.by_name(each) for kind, each in kinds.items() if each}

    def as_json(self, indent: int | None = None) -> str:
        """Everything but the keys."""
        fields = {
            "version": EXPORT_VERSION,
            "settings": dataclasses.asdict(self.settings) if self.settings else None,
            "room_answers": self.room.answers,
            "pooled_room_model": self.room.pooled,
            "own_voice": self.own_voice if self.own_voice.point else None,
            "has_alias_secret": self.has_alias_secret,
            "voiceprints": [
                {"service": name, "encrypted": each.encrypted, "local": not each.peer, "since": each.since}
                for name, each in self.enrollments.items()
            ],
            "consents": [peer.consent() for peer in self.peers],
            "privacy_spent": None if self.privacy_spent is None else self.by_name(self.privacy_spent),
            "drawn_but_not_sent": self.by_name(self.unsent),
            "sent": self.sent,
            "held_for_others": self.held_for_others(),
            "failed_attempts": self.by_name(self.failed_attempts),
            "unreadable": self.unreadable,
        }
        return json.dumps(msgspec.to_builtins(fields), indent=indent)

    def check_whole(self) -> None:
        if not self.is_whole:
            raise UserError(f"Some of your data is missing from this. {' '.join(self.unreadable)}")


def take_inventory() -> Inventory:
    """Raises if the key can't be had, since nothing could be read then."""
    damaged_documents, damaged_files = list[str](), list[str]()

    def read(document: vault.Document[Record]) -> Record:
        try:
            return document.read()
        except vault.KeyLostError:
            raise
        except DamagedError as error:
            damaged_documents.append(str(error))
            return document.format.record()

    def read_plain(load: Callable[[], _Value]) -> _Value | None:
        try:
            return load()
        except UserError as error:
            damaged_files.append(str(error))
            return None

    vault.check_key()
    return Inventory(
        settings=read_plain(load_settings),
        privacy_spent=read_plain(budget.spent),
        room=read(records.ROOM),
        own_voice=read(records.OWN_VOICE),
        has_alias_secret=bool(read(ALIASES).secret),
        enrollments=read(records.ENROLLMENTS).keys,
        peers=list(read(PAIRINGS).peers.values()),
        unsent={peer_id: each for peer_id, each in read(records.UNSENT).items() if each},
        sent=read(LEDGER).entries,
        held=read(records.HELD),
        failed_attempts=read(records.ATTEMPTS).failures,
        unreadable=damaged_documents + damaged_files,
        is_whole=not damaged_documents,
    )


def _stored_lines(found: Inventory) -> list[str]:
    lines = [f"Settings: {settings_path()}"]
    if place := vault.key_place():
        lines.append(f"The rest is encrypted in {vault.data_folder()}. The key is in {place}.")
    if found.room.answers:
        lines.append(f"Answers about places: {len(found.room.answers)}, with their acoustics")
    if found.room.pooled:
        lines.append("A pooled room model")
    if found.unsent:
        lines.append("Noisy statistics that were shown to you, and not sent")
    if found.has_alias_secret:
        lines.append("The secret from which your aliases' voices are drawn")
    if found.own_voice.point:
        lines.append(f"A template of your voice, for “only my voice”, since {day_of(found.own_voice.since)}")
    for name, enrollment in found.enrollments.items():
        lines.append(f"The key to a voiceprint at {name}, since {day_of(enrollment.since)}")
    for kind, holders in found.held_for_others().items():
        lines.append(f"Held for others, {kind}: {', '.join(holders)}")
    return lines


def _sending_line(sending: Sending) -> str:
    repeats = f" ({sending.times} times)" if sending.times > 1 else ""
    return f"{day_of(sending.first)}, to {sending.to}: {sending.what}{repeats}"


def describe() -> str:
    found = take_inventory()
    consents = [f"{peer.name} {peer.describe()}" for peer in found.peers]
    for name, epsilon in found.by_name(found.privacy_spent or {}).items():
        consents.append(f"Privacy spent on {name}: epsilon {epsilon:.2f} of {budget.BUDGET_EPSILON:.0f}")
    parts = {
        "Stored on this device, with no audio": _stored_lines(found),
        "Consents": consents,
        "What was sent": [_sending_line(each) for each in reversed(found.sent)],
    }
    if found.unreadable:
        parts = {"Could not be read, and left out below": found.unreadable} | parts
    return "\n\n".join(
        f"{title}\n" + "\n".join(f"  {line}" for line in lines or ["Nothing"]) for title, lines in parts.items()
    )


def export(path: Path, overwrite: bool) -> Inventory:
    found = take_inventory()
    with atomically(path, overwrite=overwrite, mode=0o600) as partial:
        partial.write_text(found.as_json(indent=1) + "\n", "utf-8")
    return found

"""The documents that several parts of the app share. Pairings, aliases and the ledger have modules of their own."""

from dataclasses import dataclass, field

from voiceveil.app.store.formats import Format, Json
from voiceveil.app.store.vault import Document

# By item: the answer to a question, or the change of the room model's weights. The noise is in them already.
Statistics = dict[str, bool | list[float]]


@dataclass(frozen=True)
class RoomAnswer:
    day: str
    features: tuple[float, ...]
    secret: bool
    loudness: int


@dataclass
class RoomAnswers:
    """`pooled` has the weights that were adopted from a peer."""

    answers: list[RoomAnswer] = field(default_factory=list)
    pooled: list[float] | None = None


@dataclass
class OwnVoice:
    """`model` is the digest of the speaker model that made the point."""

    point: list[float] = field(default_factory=list)
    model: str = ""
    since: int = 0


@dataclass(frozen=True)
class Enrollment:
    """The device's keys to a voiceprint. `peer` is the service's id, or None for a local trial.

    `legacy_key` decrypts a voiceprint of 0.2.0, which is the voice's point and not its hash, until that is replaced.
    """

    model: str
    peer: str | None
    since: int
    hash_key: bytes | None = None
    cipher_key: bytes | None = None
    legacy_key: bytes | None = None

    @property
    def encrypted(self) -> bool:
        return bool(self.cipher_key or self.legacy_key)


@dataclass
class Enrollments:
    """By the service's name."""

    keys: dict[str, Enrollment] = field(default_factory=dict)


@dataclass(frozen=True)
class Template:
    """What a service holds of a voice, in one of three forms."""

    hash: bytes | None = None
    ciphertext: bytes | None = None
    legacy_ciphertext: bytes | None = None


@dataclass
class HeldForOthers:
    """By the peer's id."""

    voiceprints: dict[str, Template] = field(default_factory=dict)
    statistics: dict[str, Statistics] = field(default_factory=dict)


@dataclass
class FailedAttempts:
    """The times of recent verifications that did not match, by the peer's id."""

    failures: dict[str, list[float]] = field(default_factory=dict)


def _name_the_keys(stored: Json) -> Json:
    for each in stored.get("keys", {}).values():
        each["legacy_key" if each.pop("encrypted") else "hash_key"] = each.pop("key")
    return stored


def _mark_legacy_ciphertexts(stored: Json) -> Json:
    for each in stored.get("voiceprints", {}).values():
        each["legacy_ciphertext"] = each.pop("ciphertext", None)
    return stored


ROOM = Document("room", "your answers about places", Format(RoomAnswers))
OWN_VOICE = Document("own-voice", "the template of your voice", Format(OwnVoice))
ENROLLMENTS = Document("voiceprints", "the keys to your voiceprints", Format(Enrollments, (_name_the_keys,)))
HELD = Document("held", "what is held for other devices", Format(HeldForOthers, (_mark_legacy_ciphertexts,)))
ATTEMPTS = Document("attempts", "the count of failed verifications", Format(FailedAttempts))
UNSENT = Document("drawn", "the statistics that were shown and not sent", Format(dict[str, Statistics]))

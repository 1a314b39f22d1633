"""The side that verifies. It holds a hash or a ciphertext for each device, and never a key."""

import base64
import math
import time

from voiceveil.app.store import vault
from voiceveil.link.wire import Channel, LinkError, Message, encoded
from voiceveil.models.speaker import SAME_VOICE
from voiceveil.privacy import encrypted_match, modular_hash

MOST_FAILURES, LOCKED_S = 5, 900
_HASH_BYTES = modular_hash.BITS // 8


def enroll(channel: Channel, holder: str, message: Message) -> str:
    kind = "ciphertext" if message.has("ciphertext") else "hash"
    template = message.data(kind, _HASH_BYTES if kind == "hash" else None)
    if kind == "ciphertext":
        encrypted_match.check_template(template)
    with vault.editing("held") as held:
        held.setdefault("voiceprints", {})[holder] = {kind: encoded(template)}
    channel.send(enrolled=True)
    return "a voiceprint is enrolled"


def _count_attempt(holder: str) -> None:
    """As a failure until it has matched, so that hanging up early gains nothing."""
    with vault.editing("attempts") as attempts:
        now = time.time()
        failures = {
            who: [t for t in times if t > now - LOCKED_S] for who, times in attempts.get("failures", {}).items()
        }
        if len(own := failures.setdefault(holder, [])) >= MOST_FAILURES:
            minutes = math.ceil((own[0] + LOCKED_S - now) / 60)
            raise LinkError(f"{MOST_FAILURES} attempts have failed. Try again in {minutes} minutes.")
        own.append(now)
        attempts["failures"] = {who: times for who, times in failures.items() if times}


def verify(channel: Channel, holder: str, message: Message) -> str:
    if not (stored := vault.read("held").get("voiceprints", {}).get(holder)):
        raise LinkError("It holds no voiceprint of this device. Revoke the voiceprint, and enroll again.")
    _count_attempt(holder)
    if "hash" in stored:
        share = modular_hash.differing_share(base64.b64decode(stored["hash"]), message.data("hash", _HASH_BYTES))
        matches = share < modular_hash.expected_share(SAME_VOICE)
    else:
        challenge = encrypted_match.Challenge(base64.b64decode(stored["ciphertext"]), message.data("ciphertext"))
        channel.send(first=challenge.masked[0], second=challenge.masked[1])
        sums = channel.receive()
        matches = challenge.cosine([sums.take("first", int), sums.take("second", int)]) > SAME_VOICE
    if matches:
        with vault.editing("attempts") as attempts:
            attempts["failures"].pop(holder, None)
    channel.send(matches=matches)
    return "the voice matches" if matches else "the voice does not match"


def revoke(channel: Channel, holder: str, _: Message) -> str:
    with vault.editing("held") as held:
        held.get("voiceprints", {}).pop(holder, None)
    channel.send(revoked=True)
    return "its voiceprint is erased"


REQUESTS = {"enroll": enroll, "verify": verify, "revoke": revoke}

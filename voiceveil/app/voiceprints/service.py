"""The side that verifies. It holds a hash, plain or encrypted, for each device, and never a key."""

import math
import time

from voiceveil.app.store.records import ATTEMPTS, HELD, Template
from voiceveil.link.wire import Channel, LinkError, Message
from voiceveil.models.speaker import SAME_VOICE
from voiceveil.privacy import encrypted_match, modular_hash

MOST_FAILURES, LOCKED_S = 5, 900
_HASH_BYTES = modular_hash.BITS // 8


def _refuse_legacy_device(message: Message) -> None:
    if message.has("ciphertext"):
        raise LinkError("This form of the encrypted match could give your voice away. Upgrade voiceveil.")


def enroll(channel: Channel, holder: str, message: Message) -> str:
    _refuse_legacy_device(message)
    if message.has("encrypted_hash"):
        encrypted_match.check_template(ciphertext := message.data("encrypted_hash"))
        template = Template(ciphertext=ciphertext)
    else:
        template = Template(hash=message.data("hash", _HASH_BYTES))
    with HELD.editing() as held:
        held.voiceprints[holder] = template
    channel.send(enrolled=True)
    return "a voiceprint is enrolled"


def _template_of(holder: str) -> Template:
    if not (template := HELD.read().voiceprints.get(holder)):
        raise LinkError("It holds no voiceprint of this device. Revoke the voiceprint, and enroll again.")
    return template


def _count_attempt(holder: str) -> None:
    """As a failure until it has matched, so that hanging up early gains nothing."""
    with ATTEMPTS.editing() as attempts:
        now = time.time()
        failures = {who: [each for each in times if each > now - LOCKED_S] for who, times in attempts.failures.items()}
        if len(own := failures.setdefault(holder, [])) >= MOST_FAILURES:
            minutes = math.ceil((own[0] + LOCKED_S - now) / 60)
            raise LinkError(f"{MOST_FAILURES} attempts have failed. Try again in {minutes} minutes.")
        own.append(now)
        attempts.failures = {who: times for who, times in failures.items() if times}


def _differing_share(channel: Channel, template: Template, message: Message) -> float:
    if template.hash:
        return modular_hash.differing_share(template.hash, message.data("hash", _HASH_BYTES))
    if not template.ciphertext:
        raise LinkError("It holds a voiceprint of an older form. Revoke the voiceprint, and enroll again.")
    challenge = encrypted_match.Challenge(template.ciphertext, message.data("encrypted_hash"))
    channel.send(first=challenge.masked[0], second=challenge.masked[1])
    sums = channel.receive()
    return challenge.differing_share(sums.take("first", int), sums.take("second", int))


def verify(channel: Channel, holder: str, message: Message) -> str:
    _refuse_legacy_device(message)
    template = _template_of(holder)
    _count_attempt(holder)
    matches = _differing_share(channel, template, message) < modular_hash.expected_share(SAME_VOICE)
    if matches:
        with ATTEMPTS.editing() as attempts:
            attempts.failures.pop(holder, None)
    channel.send(matches=matches)
    return "the voice matches" if matches else "the voice does not match"


def return_legacy_ciphertext(channel: Channel, holder: str, _: Message) -> str:
    """The device turns it into an encrypted hash, and enrolls that."""
    if ciphertext := _template_of(holder).legacy_ciphertext:
        channel.send(ciphertext=ciphertext)
        return "it fetched its voiceprint, to renew it"
    channel.send()
    return "its voiceprint is renewed already"


def revoke(channel: Channel, holder: str, _: Message) -> str:
    with HELD.editing() as held:
        held.voiceprints.pop(holder, None)
    channel.send(revoked=True)
    return "its voiceprint is erased"


REQUESTS = {"enroll": enroll, "verify": verify, "legacy_ciphertext": return_legacy_ciphertext, "revoke": revoke}

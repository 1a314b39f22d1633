"""Two devices prove that they hear the same sound.

Neither can choose the chime, the listener can't know it, and each commits to its fingerprint before either shows it.
"""

import hashlib
import secrets
from typing import Protocol

from voiceveil.dsp import fingerprint
from voiceveil.dsp.graph import Samples
from voiceveil.link.wire import Channel, LinkError, Message


class RoomDevices(Protocol):
    can_play: bool

    def listen(self, count: int, playing: Samples | None) -> Samples:
        """Records `count` samples at 16 kHz from now, and meanwhile plays."""


def _hash(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def prove_same_room(channel: Channel, devices: RoomDevices, is_sender: bool) -> None:
    def swap(**fields: object) -> Message:
        channel.send(**fields)
        return channel.receive(timeout_s=15)

    secret, nonce, salt = (secrets.token_bytes(32) for _ in range(3))
    offer = swap(can_play=devices.can_play, secret_hash=_hash(secret))
    they_can = offer.take("can_play", bool)
    if not (devices.can_play or they_can):
        raise LinkError("Neither device has a loudspeaker. Connect one, or pair without --same-room.")
    playing = devices.can_play and (is_sender or not they_can)
    their_nonce = swap(nonce=nonce).data("nonce", 32)
    chime = fingerprint.chime(secret + their_nonce) if playing else None
    own = fingerprint.fingerprint(devices.listen(fingerprint.LISTENING_SAMPLES, chime))
    # The role is in the hash, so that neither side can hand the other's commitment back.
    promise = swap(fingerprint_hash=_hash(bytes([is_sender]), salt, own)).data("fingerprint_hash", 32)
    shown = swap(fingerprint=own, salt=salt, secret=secret)
    theirs, their_secret = shown.data("fingerprint", fingerprint.FINGERPRINT_BYTES), shown.data("secret", 32)
    kept = promise == _hash(bytes([not is_sender]), shown.data("salt", 32), theirs)
    seed = secret + their_nonce if playing else their_secret + nonce
    heard = min(fingerprint.agreement(each, seed) for each in (own, theirs)) >= fingerprint.MATCHING_SHARE
    if not (kept and heard and offer.data("secret_hash", 32) == _hash(their_secret)):
        raise LinkError("The devices did not both hear the chime. Put them in one room, and turn the volume up.")

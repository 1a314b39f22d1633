"""SPAKE2 turns a short code into trust in both certificates.

They are its two identities, so a relay that ends TLS with a key of its own makes the proofs differ.
"""

import hashlib
import hmac
from collections.abc import Callable

import spake2

from voiceveil.link.identity import is_usable
from voiceveil.link.wire import Channel, LinkError, RefusedError

_MESSAGE_BYTES = 33
_MISMATCH = "The code is wrong, or another device stands between the two. Check the code that the receiver shows."


def _start(side: type, code: str, sender: bytes, receiver: bytes) -> tuple[bytes, Callable[[bytes], dict[str, bytes]]]:
    """Our message, and a function from theirs to each side's proof."""
    exchange = side(code.encode(), idA=hashlib.sha256(sender).digest(), idB=hashlib.sha256(receiver).digest())

    def proofs(theirs: bytes) -> dict[str, bytes]:
        try:
            key = exchange.finish(theirs)
        except Exception as error:  # a point that is not in the group raises errors of several classes
            raise LinkError(_MISMATCH) from error
        return {role: hmac.digest(key, role.encode(), "sha256") for role in ("sender", "receiver")}

    return exchange.start(), proofs


def prove_as_sender(channel: Channel, code: str, own: bytes, receiver: bytes) -> None:
    message, finish = _start(spake2.SPAKE2_A, code, own, receiver)
    channel.send(spake=message, certificate=own)
    proofs = finish(channel.receive().data("spake", _MESSAGE_BYTES))
    channel.send(proof=proofs["sender"])
    if not hmac.compare_digest(channel.receive().data("proof"), proofs["receiver"]):
        raise RefusedError(_MISMATCH)


def prove_as_receiver(channel: Channel, spend_try: Callable[[], str], own: bytes) -> bytes:
    """Gives the sender's certificate. `spend_try` gives the code, and counts the try before it is judged."""
    opening = channel.receive()
    theirs, sender = opening.data("spake", _MESSAGE_BYTES), opening.data("certificate")
    if not is_usable(sender):
        raise LinkError("The certificate can't be read.")
    message, finish = _start(spake2.SPAKE2_B, spend_try(), sender, own)
    proofs = finish(theirs)
    channel.send(spake=message)
    if not hmac.compare_digest(channel.receive().data("proof"), proofs["sender"]):
        raise LinkError(_MISMATCH)
    channel.send(proof=proofs["receiver"])
    return sender

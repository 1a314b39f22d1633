"""Turns `random` and `alias:NAME` into the number of a voice."""

import functools
import hmac
import secrets

from voiceveil.app.store import vault
from voiceveil.voices import ALIAS, RANDOM, drawn, settled


@functools.cache
def _voice_of_this_run() -> str:
    return settled(RANDOM)


def _secret() -> bytes:
    if "secret" not in vault.read("aliases"):
        with vault.editing("aliases") as stored:
            stored.setdefault("secret", secrets.token_hex(32))
    return bytes.fromhex(vault.read("aliases")["secret"])


def resolve_voice(name: str) -> str:
    if name.startswith(ALIAS):
        return drawn(hmac.digest(_secret(), name.removeprefix(ALIAS).encode(), "sha256"))
    return _voice_of_this_run() if name == RANDOM else name

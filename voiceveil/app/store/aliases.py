"""Turns `random` and `alias:NAME` into the number of a voice."""

import functools
import hmac
import secrets
from dataclasses import dataclass

from voiceveil.app.store.formats import Format
from voiceveil.app.store.vault import Document
from voiceveil.voices import ALIAS, RANDOM, drawn, settled


@dataclass
class AliasSecret:
    secret: str = ""  # in hex


ALIASES = Document("aliases", "your aliases' voices", Format(AliasSecret))


@functools.cache
def _voice_of_this_run() -> str:
    return settled(RANDOM)


def _secret() -> bytes:
    if not (stored := ALIASES.read()).secret:
        with ALIASES.editing() as stored:
            stored.secret = stored.secret or secrets.token_hex(32)
    return bytes.fromhex(stored.secret)


def resolve_voice(name: str) -> str:
    if name.startswith(ALIAS):
        return drawn(hmac.digest(_secret(), name.removeprefix(ALIAS).encode(), "sha256"))
    return _voice_of_this_run() if name == RANDOM else name


def draw_seed(name: str) -> int | None:
    """An alias is known across calls anyway, so it keeps one draw: many could be averaged. Others get None.

    The seed does not follow from the voice's number, which a link's receiver is told.
    """
    if not name.startswith(ALIAS):
        return None
    return int.from_bytes(hmac.digest(_secret(), b"\0draw " + name.removeprefix(ALIAS).encode(), "sha256"))

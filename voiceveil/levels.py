"""The one table of levels. There is no bypass."""

import enum
from typing import Self

from voiceveil.errors import UserError


class Level(enum.StrEnum):
    """From the strongest to the weakest. To compare them, use a Treatment's strength."""

    heard: str
    hides: str
    keeps: str

    def __new__(cls, name: str, heard: str = "", hides: str = "", keeps: str = "") -> Self:
        level = str.__new__(cls, name)
        level._value_, level.heard, level.hides, level.keeps = name, heard, hides, keeps
        return level

    MUTE = "mute", "silence", "everything", "nothing"
    WORDS = "words", "each phrase spoken again, after a pause", "your voice, accent, rhythm and the room", "the words"
    VEIL = (
        "veil",
        "your words in another voice",
        "your voice, its pitch and most of the room",
        "words, timing, a coarse melody and some accent",
    )
    MASK = "mask", "your own voice under noise", "very little: it is not anonymous", "your voice and the room"


DEFAULT_LEVEL = Level.VEIL


def check_level(name: object) -> Level:
    if not isinstance(name, str) or name not in list(Level):
        raise UserError(f"There is no level {name!r}. Choose one of {', '.join(Level)}.")
    return Level(name)

"""The one table of levels. There is no bypass."""

from dataclasses import dataclass

from voiceveil.errors import UserError


@dataclass(frozen=True)
class Level:
    heard: str
    hides: str
    keeps: str


DEFAULT_LEVEL = "veil"
# From the strongest to the weakest.
LEVELS = {
    "mute": Level("silence", "everything", "nothing"),
    "words": Level("each phrase spoken again, after a pause", "your voice, accent, rhythm and the room", "the words"),
    "veil": Level(
        "your words in another voice", "your voice, its pitch and most of the room", "words, timing and some accent"
    ),
    "mask": Level("your own voice under noise", "very little: it is not anonymous", "your voice and the room"),
}


def check_level(name: object) -> str:
    if not isinstance(name, str) or name not in LEVELS:
        raise UserError(f"There is no level {name!r}. Choose one of {', '.join(LEVELS)}.")
    return name


def is_weaker(level: str, than: str) -> bool:
    return list(LEVELS).index(level) > list(LEVELS).index(than)

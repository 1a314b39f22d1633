"""What `veil` can give back of the user's own voice, and what that costs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from voiceveil.errors import UserError


@dataclass(frozen=True)
class Keep:
    heard: str
    cost: str


KEEPS = {
    "intonation": Keep(
        "your intonation", "more of your mood is heard, and a trained attacker recognizes you somewhat more often."
    ),
    "sex": Keep("whether your voice is high or low", "your sex is guessed about nine times in ten."),
    "timbre": Keep("your own timbre", "you and your sex stay recognizable."),
}
NOTHING = "nothing"
EITHER_OR = frozenset({"sex", "timbre"})


def check_keeps(names: object) -> tuple[str, ...]:
    """Takes several names, or one text with commas between them."""
    if isinstance(names, str):
        names = re.findall(r"[^\s,]+", names.lower())
    given = list(names) if isinstance(names, Iterable) else [names]
    for name in given:
        if given != [NOTHING] and name not in list(KEEPS):
            raise UserError(f"veil can't keep {name!r}. Choose from {', '.join(KEEPS)}, or {NOTHING} alone.")
    if EITHER_OR.issubset(given):
        raise UserError("Keeping both sex and timbre would hide nothing. Choose one of them.")
    return tuple(name for name in KEEPS if name in given)


def kept_in_words(keeps: tuple[str, ...]) -> str:
    return " and ".join(KEEPS[name].heard for name in keeps)

"""The user's choice of protection as one value, and the one measure of how strong it is."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from voiceveil.keeps import check_keeps
from voiceveil.levels import DEFAULT_LEVEL, Level, check_level
from voiceveil.voices import DEFAULT_VOICE, check_voice


class Strength(enum.IntEnum):
    """How much is held back. Each hides all that the ones before it hide. No treatment is as weak as NONE."""

    NONE = enum.auto()
    WEAK = enum.auto()
    PARTIAL = enum.auto()
    VOICE_HIDDEN = enum.auto()
    WORDS_ONLY = enum.auto()
    REDACTED = enum.auto()
    SILENT = enum.auto()


@dataclass(frozen=True)
class Treatment:
    """`keeps` has an effect only at veil, and `redact` only at words. Both wait unused at the other levels."""

    level: Level = DEFAULT_LEVEL
    voice: str = DEFAULT_VOICE
    keeps: tuple[str, ...] = ()
    redact: bool = False

    @classmethod
    def checked(cls, level: object, voice: object, keeps: str | Iterable[str] = (), redact: bool = False) -> Self:
        """From what a user typed or stored."""
        return cls(check_level(level), check_voice(voice), check_keeps(keeps), redact)

    @property
    def strength(self) -> Strength:
        match self.level:
            case Level.MUTE:
                return Strength.SILENT
            case Level.WORDS:
                return Strength.REDACTED if self.redact else Strength.WORDS_ONLY
            case Level.VEIL:
                return Strength.PARTIAL if self.keeps else Strength.VOICE_HIDDEN
            case Level.MASK:
                return Strength.WEAK

    def is_weaker_than(self, other: "Treatment") -> bool:
        """Whether this lets anything through that `other` holds back."""
        if self.strength == other.strength == Strength.PARTIAL:
            return not set(self.keeps) <= set(other.keeps)
        return self.strength < other.strength

    def raised_to(self, floor: "Treatment") -> Self:
        """Changed as little as it takes to be no weaker than `floor`. The voice stays."""
        if not self.is_weaker_than(floor):
            return self
        keeps = tuple(name for name in self.keeps if name in floor.keeps or floor.level is not Level.VEIL)
        return replace(self, level=floor.level, keeps=keeps, redact=self.redact or floor.redact)

"""What is said about a room. A value that can't be known yet is None."""

import math
from dataclasses import dataclass
from typing import Any

LOUDNESSES = ("a whisper", "a low voice", "a normal voice", "a raised voice", "a shout")
SILENT_LISTENERS = "It can't hear someone who listens in silence."
PERIOD_S, HISTORY_S = 2, 300
_WHOLE_ROOM_M = 20


def _metres(distance_m: float) -> str:
    return f"{distance_m:.0f}" if distance_m >= 0.95 else f"{distance_m:.1f}"


@dataclass(frozen=True)
class Estimate:
    """`features` are what the user's answers are stored with."""

    rt60_s: float | None = None
    snr_db: float | None = None
    others_present: bool | None = None
    overheard_m: float | None = None
    overheard_range_m: tuple[float, float] | None = None
    secret_ok: float | None = None
    loudness: int | None = None
    features: tuple[float, ...] | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Estimate":
        tuples: dict[str, Any] = {name: tuple(each) for name, each in values.items() if isinstance(each, list)}
        return cls(**values | tuples)

    def reach(self) -> str:
        if self.overheard_m is None or self.overheard_range_m is None:
            return ""
        low_m, high_m = self.overheard_range_m
        if low_m >= _WHOLE_ROOM_M:
            return "anywhere in the room"
        usual = f"{_WHOLE_ROOM_M} m or more" if self.overheard_m >= _WHOLE_ROOM_M else f"{_metres(self.overheard_m)} m"
        most = "m or more" if high_m >= _WHOLE_ROOM_M else f"to {_metres(math.ceil(high_m * 10) / 10)} m"
        return f"about {usual} ({_metres(low_m)} {most})"

    def sentence(self) -> str:
        if self.others_present is None:
            return "Nothing is known of the room yet. Speak for a few seconds."
        if self.loudness is None or self.secret_ok is None:
            people = "People are talking nearby." if self.others_present else "Nobody else is heard."
            return f"{people} Speak for a few seconds to learn how far your words carry."
        if self.others_present:
            situation = f"People are nearby and can follow you from {self.reach()}."
        else:
            situation = f"Nobody else is heard. A listener could follow you from {self.reach()}."
        if self.secret_ok < 0.5:
            advice = "Lower your voice" if self.loudness <= 2 else "Take care"
            return f"{situation} {advice}, and keep secrets for another place."
        return f"{situation} You could tell a secret in {LOUDNESSES[self.loudness - 1]}."

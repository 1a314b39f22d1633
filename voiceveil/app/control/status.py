"""What the service reports about itself, and the one wording of it for the terminal, notices and the tray."""

import dataclasses
import enum
from dataclasses import dataclass
from typing import Any, Self

from voiceveil.keeps import kept_in_words
from voiceveil.levels import Level
from voiceveil.treatment import Strength, Treatment

STOPPED_ADVICE = "Apps that use the microphone `voiceveil` hear silence until `voiceveil run` or `voiceveil release`."
LOADING = "The models are loading."
_REDACTION_PAUSED = "Redaction is off, since only the level words can redact."


class State(enum.StrEnum):
    PROTECTING = "protecting"
    EXPOSED = "exposed"
    MUTED = "muted"
    NO_INPUT = "no_input"
    FAILED = "failed"
    STOPPED = "stopped"


@dataclass(frozen=True)
class Wording:
    """`hint` names a command, so the window leaves it out."""

    headline: str
    detail: str
    hint: str = ""


_PROTECTING = {Strength.WEAK: "Weakly protecting", Strength.PARTIAL: "Partly protecting"}


@dataclass(frozen=True)
class Status:
    """docs/live.md describes the fields."""

    state: State
    level: Level | None = None
    voice: str | None = None
    input: str | None = None
    latency_ms: float | None = None
    load: float | None = None
    dropouts: int = 0
    raw_listeners: tuple[str, ...] = ()
    problem: str | None = None
    unmuted_level: Level | None = None
    input_peak: float = 0
    output_peak: float = 0
    link: str | None = None
    sending: bool = False
    keep: tuple[str, ...] = ()
    redact: bool = False
    redact_paused: bool = False

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        known = {field.name: fields[field.name] for field in dataclasses.fields(cls) if field.name in fields}
        known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
        known |= {name: Level(known[name]) for name in ("level", "unmuted_level") if known.get(name)}
        return cls(State(known.pop("state")), **known)

    def to_json(self) -> dict[str, Any]:
        strength = self.strength
        return dataclasses.asdict(self) | {"strength": None if strength is None else strength.name.lower()}

    @property
    def treatment(self) -> Treatment:
        """That of the running filter. With none running, the filter's microphone is as good as muted."""
        return Treatment(self.level or Level.MUTE, self.voice or "", self.keep, self.redact or self.redact_paused)

    @property
    def strength(self) -> Strength | None:
        if self.state is State.EXPOSED:
            return Strength.NONE
        return self.treatment.strength if self.level else None

    def wording(self) -> Wording:
        wording = self._condition()
        if self.redact_paused and self.state not in (State.PROTECTING, State.MUTED):
            return dataclasses.replace(wording, detail=f"{wording.detail} {_REDACTION_PAUSED}")
        return wording

    def _condition(self) -> Wording:
        match self.state:
            case State.EXPOSED:
                return Wording(
                    "Exposed",
                    f"Your real voice goes straight to {', '.join(self.raw_listeners)}.",
                    "Run `voiceveil reroute`, or choose the microphone `voiceveil` there.",
                )
            case State.PROTECTING:
                return Wording(_PROTECTING.get(self.treatment.strength, "Protecting"), what_others_hear(self.treatment))
            case State.MUTED:
                return Wording("Muted", "Others hear silence.", "`voiceveil toggle` unmutes.")
            case State.STOPPED:
                return Wording("Stopped", self.problem or STOPPED_ADVICE)
            case State.NO_INPUT:
                return Wording("Starting" if self.problem == LOADING else "No input", self._silence())
            case State.FAILED:
                return Wording("Failed", self._silence())

    def _silence(self) -> str:
        return f"Others hear silence. {self.problem}"

    def sentence(self) -> str:
        wording = self.wording()
        return " ".join(filter(None, (f"{wording.headline}.", wording.detail, wording.hint, self.destination())))

    def destination(self) -> str:
        return f"Sending to {self.link}." if self.sending else ""

    def differs_from(self, other: "Status") -> bool:
        """In more than its running figures."""
        return self._without_figures() != other._without_figures()

    def _without_figures(self) -> Self:
        return dataclasses.replace(self, latency_ms=None, load=None, dropouts=0, input_peak=0, output_peak=0)


def what_others_hear(treatment: Treatment) -> str:
    text = f"Others hear {treatment.level.heard}"
    if treatment.level in (Level.VEIL, Level.WORDS):
        text += f" ({treatment.voice})"
    if treatment.strength is Strength.PARTIAL:
        text += f", with {kept_in_words(treatment.keeps)}"
    if treatment.strength is Strength.REDACTED:
        text += ", with names redacted"
    if treatment.redact and treatment.strength < Strength.REDACTED:
        return f"{text}. {_REDACTION_PAUSED}"
    return f"{text}."

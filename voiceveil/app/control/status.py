"""What the service reports about itself, and the one wording of it for the terminal, notices and the tray."""

import dataclasses
import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from voiceveil.keeps import kept_in_words
from voiceveil.levels import Level
from voiceveil.platform.ports import Audience
from voiceveil.treatment import Strength, Treatment

STOPPED_ADVICE = "Apps that use the microphone `voiceveil` hear silence until `voiceveil run` or `voiceveil release`."
LOADING = "The models are loading."
_REDACTION_PAUSED = "Redaction is off, since only the level words can redact."
RESTING = "The Bluetooth microphone is left free until an app records."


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


_WITHOUT_INPUT = {LOADING: "Starting", RESTING: "Ready"}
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
    listeners: tuple[str, ...] = ()
    allowed_listeners: tuple[str, ...] = ()
    silenced_listeners: tuple[str, ...] = ()
    intruders: tuple[str, ...] = ()
    allowed_apps: tuple[str, ...] = ()
    patchy: bool = False

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        known = {field.name: fields[field.name] for field in dataclasses.fields(cls) if field.name in fields}
        known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
        known |= {name: Level(known[name]) for name in ("level", "unmuted_level") if known.get(name)}
        return cls(State(known.pop("state")), **known)

    def to_json(self) -> dict[str, Any]:
        strength = self.strength
        return dataclasses.asdict(self) | {"strength": None if strength is None else strength.name.lower()}

    def with_audience(self, audience: Audience, allowed_apps: Iterable[str]) -> Self:
        """A leak outranks every state of a running filter."""
        is_exposed = (audience.raw_listeners or audience.intruders) and self.state is not State.STOPPED
        state = State.EXPOSED if is_exposed else self.state
        return dataclasses.replace(self, state=state, allowed_apps=tuple(allowed_apps), **vars(audience))

    @property
    def treatment(self) -> Treatment:
        """That of the running filter. With none running, the filter's microphone is as good as muted."""
        return Treatment(self.level or Level.MUTE, self.voice or "", self.keep, self.redact or self.redact_paused)

    @property
    def strength(self) -> Strength | None:
        if self.state is State.EXPOSED or self.raw_listeners:
            return Strength.NONE
        return self.treatment.strength if self.level else None

    def wording(self) -> Wording:
        wording = self._condition()
        details = [wording.detail]
        if self.redact_paused and self.state not in (State.PROTECTING, State.MUTED):
            details.append(_REDACTION_PAUSED)
        if self.allowed_listeners:
            details.append(f"{', '.join(self.allowed_listeners)} hears your real voice, as you allowed.")
        return dataclasses.replace(wording, detail=" ".join(details))

    def _condition(self) -> Wording:
        raw = f"Your real voice goes straight to {', '.join(self.raw_listeners)}."
        match self.state:
            case State.EXPOSED if self.raw_listeners:
                return Wording("Exposed", raw, "Run `voiceveil reroute`, or choose the microphone `voiceveil` there.")
            case State.EXPOSED:
                intruders = f"{', '.join(self.intruders)} plays straight into the microphone `voiceveil`."
                return Wording("Exposed", intruders, "Run `voiceveil reroute`.")
            case State.PROTECTING:
                return Wording(_PROTECTING.get(self.treatment.strength, "Protecting"), what_others_hear(self.treatment))
            case State.MUTED:
                return Wording("Muted", "Others hear silence.", "`voiceveil toggle` unmutes.")
            case State.STOPPED:
                return Wording("Stopped", raw if self.raw_listeners else self.problem or STOPPED_ADVICE)
            case State.NO_INPUT:
                return Wording(_WITHOUT_INPUT.get(self.problem or "", "No input"), self._silence())
            case State.FAILED if self.patchy:
                return Wording("Failed", f"Others may still hear the filter, with gaps. {self.problem}")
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

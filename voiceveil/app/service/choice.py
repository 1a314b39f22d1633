"""The protection that the user has chosen, and the note that carries it over a crash or a restart."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from voiceveil.app.service.options import Overrides
from voiceveil.app.store.atomic import atomically
from voiceveil.app.store.folders import runtime_folder
from voiceveil.app.store.formats import Format
from voiceveil.app.store.settings import Settings
from voiceveil.errors import UserError
from voiceveil.levels import DEFAULT_LEVEL, Level
from voiceveil.treatment import Treatment


@dataclass(frozen=True)
class Choice:
    """`unmuted` is never at the level mute, so that there is always something to unmute to."""

    unmuted: Treatment
    muted: bool

    @property
    def treatment(self) -> Treatment:
        return replace(self.unmuted, level=Level.MUTE) if self.muted else self.unmuted

    def at_level(self, level: Level) -> Self:
        if level is Level.MUTE:
            return replace(self, muted=True)
        return replace(self, unmuted=replace(self.unmuted, level=level), muted=False)

    @classmethod
    def from_settings(cls, settings: Settings, overrides: Overrides) -> Self:
        treatment = Treatment.checked(
            DEFAULT_LEVEL,
            overrides.voice or settings.voice,
            settings.keep if overrides.keeps is None else overrides.keeps,
            settings.redact or overrides.redact,
        )
        choice = cls(treatment, muted=False).at_level(settings.level).at_level(overrides.level or settings.level)
        return replace(choice, muted=choice.muted or settings.muted)


@dataclass(frozen=True)
class Handover:
    """What a run leaves in the runtime folder until the user ends it. It began with the `overrides`."""

    choice: Choice
    microphone: str | None
    overrides: Overrides

    def starting_choice(self, asked: Choice, overrides: Overrides, resume: bool) -> Choice:
        """The same command again may be a supervisor's restart, so only a different one can lower the protection."""
        left, is_new_command = self.choice, overrides != self.overrides
        if resume:
            return left
        if is_new_command and overrides.level:
            return asked
        unmuted = asked.unmuted.raised_to(left.unmuted)
        if is_new_command and overrides.keeps is not None:
            unmuted = replace(unmuted, keeps=overrides.keeps)
        return Choice(replace(unmuted, redact=unmuted.redact or left.unmuted.redact), asked.muted or left.muted)


_FORMAT = Format(Handover)


def _path() -> Path:
    return runtime_folder() / "treatment.json"


def write_handover(handover: Handover) -> None:
    with atomically(_path(), overwrite=True, mode=0o600) as partial:
        partial.write_bytes(_FORMAT.encode(handover))


def read_handover(asked: Choice) -> Handover | None:
    """One that can't be read might have said anything, so it counts as what is `asked` for, but muted."""
    try:
        return _FORMAT.decode(_path().read_bytes(), _path(), remedy="")
    except FileNotFoundError:
        return None
    except UserError:
        return Handover(replace(asked, muted=True), None, Overrides())


def remove_handover() -> None:
    _path().unlink(missing_ok=True)

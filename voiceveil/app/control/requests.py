"""What a client can ask of the service. docs/live.md gives their JSON."""

import json
from dataclasses import dataclass
from typing import ClassVar, Self

from voiceveil.errors import UserError
from voiceveil.keeps import check_keeps
from voiceveil.levels import Level, check_level
from voiceveil.voices import check_voice

LONGEST_BYTES = 1024
USAGE = f'Send one line of JSON, of at most {LONGEST_BYTES} bytes, such as {{"command": "status"}}.'


class Request:
    """A request is a dataclass whose one field, if it has any, is the JSON's "value"."""

    command: ClassVar[str]
    _by_command: ClassVar[dict[str, type["Request"]]] = {}

    def __init_subclass__(cls, command: str) -> None:
        cls.command = command
        Request._by_command[command] = cls

    @classmethod
    def from_value(cls, value: object) -> Self:
        return cls()

    def to_line(self) -> bytes:
        return json.dumps({"command": self.command, "value": next(iter(vars(self).values()), None)}).encode() + b"\n"

    @staticmethod
    def from_line(line: bytes) -> "Request":
        try:
            fields = json.loads(line)
            command, value = str(fields["command"]), fields.get("value")
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise UserError(USAGE) from error
        if command not in Request._by_command:
            raise UserError(f"There is no command {command!r}. Use one of {', '.join(Request._by_command)}.")
        return Request._by_command[command].from_value(value)


@dataclass(frozen=True)
class GetStatus(Request, command="status"):
    pass


@dataclass(frozen=True)
class Subscribe(Request, command="subscribe"):
    pass


@dataclass(frozen=True)
class GetRoom(Request, command="room"):
    pass


@dataclass(frozen=True)
class GetSpoken(Request, command="spoken"):
    pass


@dataclass(frozen=True)
class Toggle(Request, command="toggle"):
    pass


@dataclass(frozen=True)
class Mute(Request, command="mute"):
    pass


@dataclass(frozen=True)
class Unmute(Request, command="unmute"):
    pass


@dataclass(frozen=True)
class Reload(Request, command="reload"):
    pass


@dataclass(frozen=True)
class SetLevel(Request, command="level"):
    level: Level

    @classmethod
    def from_value(cls, value: object) -> Self:
        return cls(check_level(value))


@dataclass(frozen=True)
class SetVoice(Request, command="voice"):
    voice: str

    @classmethod
    def from_value(cls, value: object) -> Self:
        return cls(check_voice(value))


@dataclass(frozen=True)
class SetKeeps(Request, command="keep"):
    keeps: tuple[str, ...]

    @classmethod
    def from_value(cls, value: object) -> Self:
        return cls(check_keeps(value))


@dataclass(frozen=True)
class SetRedaction(Request, command="redact"):
    redact: bool

    @classmethod
    def from_value(cls, value: object) -> Self:
        if not isinstance(value, bool):
            raise UserError("The value of redact must be true or false, without quotes.")
        return cls(value)


@dataclass(frozen=True)
class SetMicrophone(Request, command="input"):
    """An empty name follows the system's default."""

    name: str

    @classmethod
    def from_value(cls, value: object) -> Self:
        if not isinstance(value, str):
            raise UserError("The input must be a microphone's name. Run `voiceveil devices`.")
        return cls(value)


@dataclass(frozen=True)
class Stop(Request, command="stop"):
    pass


@dataclass(frozen=True)
class Suspend(Request, command="suspend"):
    """Stops, and leaves the protection for `run --resume` to take up."""

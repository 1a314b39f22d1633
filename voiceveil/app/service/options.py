"""What `voiceveil run` was asked for, with its source and destination parsed."""

from dataclasses import dataclass

from voiceveil.errors import UserError
from voiceveil.levels import Level

_DEVICE_RATE_HZ, _PIPE_RATE_HZ = 48_000, 16_000


@dataclass(frozen=True)
class Microphone:
    """With no name, the stored one or the system's default."""

    name: str | None = None


@dataclass(frozen=True)
class Pipe:
    """Raw PCM on stdin or stdout."""


@dataclass(frozen=True)
class VirtualMicrophone:
    pass


@dataclass(frozen=True)
class OutputDevice:
    name: str


@dataclass(frozen=True)
class Link:
    peer: str


Source = Microphone | Pipe
Destination = VirtualMicrophone | OutputDevice | Pipe | Link


def parse_source(name: str | None) -> Source:
    return Pipe() if name == "-" else Microphone(name or None)


def parse_destination(output: str | None, peer: str | None) -> Destination:
    if peer and output:
        raise UserError("--link takes the place of --output. Give one of them.")
    if peer:
        return Link(peer)
    if output == "-":
        return Pipe()
    return OutputDevice(output) if output else VirtualMicrophone()


@dataclass(frozen=True)
class Overrides:
    """The parts of the treatment that were given for this run alone."""

    level: Level | None = None
    voice: str | None = None
    keeps: tuple[str, ...] | None = None
    redact: bool = False


@dataclass(frozen=True)
class RunOptions:
    """With `resume`, this run continues one that was cut short."""

    source: Source
    destination: Destination
    overrides: Overrides
    given_rate_hz: int | None = None
    resume: bool = False
    channel: str | None = None

    @property
    def piped_input(self) -> bool:
        """Such input has no clock of its own, so it waits for the filter and nothing of it is dropped."""
        return self.source == Pipe()

    @property
    def peer(self) -> str | None:
        match self.destination:
            case Link(peer):
                return peer
        return None

    @property
    def rate_hz(self) -> int:
        return self.given_rate_hz or (_PIPE_RATE_HZ if Pipe() in (self.source, self.destination) else _DEVICE_RATE_HZ)

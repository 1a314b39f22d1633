"""What the service needs from any sound system."""

import unicodedata
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

if TYPE_CHECKING:  # `voiceveil toggle` should not wait for numpy
    import numpy as np
    from numpy.typing import NDArray

Samples: TypeAlias = "NDArray[np.float32]"
BLOCK_S = 0.01
# Input older than this is dropped, which is what keeps the delay from creeping up after a stall.
STALE_S = 0.1
# WirePlumber restores a stream's mute and volume by its client's name, so each kind of stream has its own.
FILTER_CLIENT, MASKING_CLIENT = "voiceveil filter", "voiceveil masking sound"
ECHO_CLIENT, CHECK_CLIENT = "voiceveil echo canceller", "voiceveil sound check"
OWN_CLIENTS = (FILTER_CLIENT, MASKING_CLIENT, ECHO_CLIENT, CHECK_CLIENT)
NO_LOUDSPEAKER = "The default output is not a loudspeaker. Choose one, or headphones, in the sound settings."


class DeviceError(OSError):
    """The message names the cause and the remedy."""


class Source(Protocol):
    latency_s: float

    def read(self, timeout_s: float) -> Samples:
        """All that has arrived, which is nothing if the time runs out. Raises EOFError at the end."""

    def close(self) -> None: ...


class Sink(Protocol):
    """`buffer_s` is how much it holds ahead of the listener, or None if it has no clock of its own."""

    buffer_s: float | None

    def room(self) -> int:
        """The number of samples that it takes now without adding delay."""

    def write(self, samples: Samples) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Device:
    name: str
    description: str


@dataclass(frozen=True)
class Audience:
    """The apps that record, by what they hear, and the `intruders` that play into the virtual microphone."""

    listeners: tuple[str, ...] = ()
    raw_listeners: tuple[str, ...] = ()
    allowed_listeners: tuple[str, ...] = ()
    silenced_listeners: tuple[str, ...] = ()
    intruders: tuple[str, ...] = ()


@dataclass(frozen=True)
class Routing:
    """The devices to use now. `usual` is the system's own choice of microphone.

    `problem` says why there is no microphone, and `blockage` why the filter's sound does not get through.
    `unused` means that nothing records the virtual microphone. `listener_streams` change with each new call.
    """

    microphone: str | None = None
    loudspeaker: str | None = None
    audience: Audience = Audience()
    problem: str | None = None
    blockage: str | None = None
    usual: str | None = None
    only_masking_plays: bool = False
    is_bluetooth: bool = False
    unused: bool = False
    listener_streams: tuple[int, ...] = ()


class SoundSystem(Protocol):
    """Raises DeviceError. `routing` and `wait` run on one thread, and the streams on another."""

    def name(self) -> str: ...

    def microphones(self) -> list[Device]: ...

    def outputs(self) -> list[Device]: ...

    def loudspeaker(self) -> str:
        """The default output, unless that leads into the virtual microphone."""

    def close(self) -> None: ...

    def virtual_output(self) -> str:
        """The output that apps hear as a microphone."""

    def virtual_ends(self) -> AbstractContextManager[tuple[str, str]]:
        """That output, and the microphone that it is heard on. What is set up for the purpose is removed again."""

    def routing(
        self, wanted: str | None, last: str | None, virtual: bool = False, allowed: Collection[str] = ()
    ) -> Routing:
        """Picks the `wanted` microphone or a default one, and changes nothing.

        `virtual` says that the output is the virtual microphone. The `allowed` apps may hear the real voice.
        """

    def wait(self, timeout_s: float) -> None:
        """Returns early if a device changes."""

    def open_source(self, name: str, rate_hz: int, client: str = CHECK_CLIENT, channel: str | None = None) -> Source:
        """A sound server lists the stream under the `client`'s name. With no `channel`, it finds the voice's."""

    def open_sink(self, name: str, rate_hz: int, client: str = CHECK_CLIENT) -> Sink: ...


def choose_microphone(devices: list[Device], wanted: str | None, default: str | None, last: str | None) -> Routing:
    """The `wanted` one or none. If none is wanted: the system's default, the last default, or the first."""
    names = [device.name for device in devices]
    usual = next((name for name in (default, last, *names) if name in names), None)
    if not wanted:
        return Routing(usual, usual=usual, problem=None if usual else "No microphone was found. Plug one in.")
    try:
        return Routing(find_device(wanted, devices, "microphone"), usual=usual)
    except DeviceError as error:
        return Routing(usual=usual, problem=str(error))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def find_device(wanted: str, devices: list[Device], kind: str) -> str:
    """By name, by description, or by a part of either that fits only one device."""
    exact = [device for device in devices if wanted in (device.name, device.description)]
    matches = exact or [d for d in devices if _plain(wanted) in _plain(f"{d.name}\n{d.description}")]
    if len(matches) == 1:
        return matches[0].name
    found = ", ".join(device.name for device in matches or devices) or "none"
    raise DeviceError(
        f"{'More than one' if matches else 'No'} {kind} is named {wanted!r}. Found: {found}. Run `voiceveil devices`."
    )

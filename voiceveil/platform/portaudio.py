"""macOS, Windows and bare ALSA, through sounddevice.

The streams are PortAudio's blocking ones, whose callbacks and ring buffers are in C: no Python runs on a device thread.
"""

import contextlib
import math
import sys
import threading
import time
import weakref
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import sounddevice

from voiceveil.platform.channel_choice import ChannelChoice, find_channel
from voiceveil.platform.ports import (
    BLOCK_S,
    CHECK_CLIENT,
    NO_LOUDSPEAKER,
    Device,
    DeviceError,
    Routing,
    Samples,
    Sink,
    Source,
    choose_microphone,
)

# The start of the name of the end that is played into. Windows may cut names at 31 characters.
_CABLES = ("BlackHole", "CABLE Input", "Loopback")
_CABLE_ENDS = (*_CABLES, "CABLE Output")
_CABLE_ADVICE = {
    "darwin": "Install BlackHole 2ch",
    "win32": "Install VB-Cable",
    "linux": "Start PipeWire or PulseAudio, or run `sudo modprobe snd-aloop`",
}
_LATENCY_S = 0.03
# ALSA's plug-in devices take any number of channels, and claim to have at least this many.
_ANY_CHANNELS = 32 if sys.platform == "linux" else math.inf


@contextlib.contextmanager
def _translated(name: str) -> Iterator[None]:
    try:
        yield
    except sounddevice.PortAudioError as error:
        raise DeviceError(f"The device {name} failed ({error}). Try another --rate, or `voiceveil devices`.") from error


def _host() -> dict[str, Any]:
    """Windows lists each device under four interfaces. WASAPI is the quick one that shares devices."""
    hosts = sounddevice.query_hostapis()
    return dict(next((host for host in hosts if "WASAPI" in host["name"]), hosts[sounddevice.default.hostapi]))


def _stable_name(device: dict[str, Any]) -> str:
    """ALSA's card number changes when a device is plugged in again, so only the device number is kept."""
    name, _, address = str(device["name"]).partition(" (hw:")
    return f"{name} ({address.partition(',')[2]}" if address else name


def _devices(direction: str) -> dict[str, dict[str, Any]]:
    devices = (sounddevice.query_devices(index) for index in _host()["devices"])
    return {_stable_name(device): device for device in devices if device[f"max_{direction}_channels"]}


def _default(direction: str) -> str | None:
    index = _host()[f"default_{direction}_device"]
    return _stable_name(sounddevice.query_devices(index)) if index >= 0 else None


class _Stream:
    def __init__(self, name: str, direction: str, rate_hz: int) -> None:
        self._name, self._rate_hz = name, rate_hz
        device = _devices(direction).get(name)
        if device is None:
            raise DeviceError(f"The device {name} is gone. Plug it in again.")
        self._channels = device[f"max_{direction}_channels"]
        # A cable's far end is stereo, and an app may listen to either side.
        if direction == "output" or self._channels >= _ANY_CHANNELS:
            self._channels = min(2, self._channels)
        settings = sounddevice.WasapiSettings(auto_convert=True) if "WASAPI" in _host()["name"] else None
        kind = sounddevice.InputStream if direction == "input" else sounddevice.OutputStream
        with _translated(name):
            self._stream = kind(
                rate_hz, round(BLOCK_S * rate_hz), device["index"], self._channels, "float32", _LATENCY_S, settings
            )
            self._stream.start()

    def close(self) -> None:
        self._stream.close()


class PortAudioSource(_Stream):
    latency_s = _LATENCY_S

    def __init__(self, name: str, rate_hz: int, channel: str | None) -> None:
        super().__init__(name, "input", rate_hz)
        try:
            fixed = find_channel(channel, [""] * self._channels, name) if channel else None
        except DeviceError:
            self.close()
            raise
        self._choice = ChannelChoice(self._channels, rate_hz, fixed)

    def read(self, timeout_s: float) -> Samples:
        deadline = time.monotonic() + timeout_s
        with _translated(self._name):
            while not (count := self._stream.read_available) and time.monotonic() < deadline:
                time.sleep(BLOCK_S / 4)
            return self._choice.process(self._stream.read(count)[0]) if count else np.zeros(0, np.float32)


class PortAudioSink(_Stream):
    buffer_s: float | None = _LATENCY_S

    def room(self) -> int:
        with _translated(self._name):
            return int(self._stream.write_available)

    def write(self, samples: Samples) -> None:
        with _translated(self._name):
            self._stream.write(np.repeat(samples[:, None], self._channels, 1))


class PortAudioSystem:
    """It can't see other apps, so it reports no raw listeners, and no loudspeaker signal to cancel."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._streams: weakref.WeakSet[_Stream] = weakref.WeakSet()

    def name(self) -> str:
        return f"{_host()['name']} through PortAudio"

    def microphones(self) -> list[Device]:
        with self._lock:
            return [Device(name, name) for name in _devices("input") if not name.startswith(_CABLE_ENDS)]

    def outputs(self) -> list[Device]:
        with self._lock:
            return [Device(name, name) for name in _devices("output")]

    def loudspeaker(self) -> str:
        name = _default("output")
        if not name or name.startswith(_CABLES):
            raise DeviceError(NO_LOUDSPEAKER)
        return name

    def close(self) -> None:
        pass

    def virtual_output(self) -> str:
        for device in self.outputs():
            if device.name.startswith(_CABLES):
                return device.name
        advice = _CABLE_ADVICE.get(sys.platform, "Install a loopback driver")
        raise DeviceError(f"There is no sound server or loopback device for the virtual microphone. {advice}.")

    @contextlib.contextmanager
    def virtual_ends(self) -> Iterator[tuple[str, str]]:
        feed = self.virtual_output()
        # VB-Cable names its ends apart, snd-aloop joins device 0 to device 1, and BlackHole is one device.
        yield feed, feed.replace("CABLE Input", "CABLE Output").replace(" (0)", " (1)")

    def routing(
        self, wanted: str | None, last: str | None, virtual: bool = False, allowed: Collection[str] = ()
    ) -> Routing:
        with self._lock:
            if not self._streams:
                # PortAudio lists devices only when it starts, and may restart only while nothing is open.
                sounddevice._terminate()
                sounddevice._initialize()
            return choose_microphone(self.microphones(), wanted, _default("input"), last)

    def wait(self, timeout_s: float) -> None:
        time.sleep(timeout_s)

    def open_source(self, name: str, rate_hz: int, client: str = CHECK_CLIENT, channel: str | None = None) -> Source:
        with self._lock:
            self._streams.add(source := PortAudioSource(name, rate_hz, channel))
        return source

    def open_sink(self, name: str, rate_hz: int, client: str = CHECK_CLIENT) -> Sink:
        with self._lock:
            self._streams.add(sink := PortAudioSink(name, "output", rate_hz))
        return sink

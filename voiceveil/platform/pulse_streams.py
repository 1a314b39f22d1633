"""Recording and playback through libpulse, pinned to one device.

If that device goes, the stream fails. Unpinned, it would move to the loudspeakers, or record its own output.
"""

import ctypes
import functools
import time
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint8, c_uint32, c_void_p

import numpy as np
import pulsectl

from voiceveil.platform.channel_choice import ChannelChoice, find_channel
from voiceveil.platform.ports import BLOCK_S, ECHO_CLIENT, DeviceError, Samples

# Covers the burst of work that comes every 40 ms. More would add delay, and less would risk gaps.
_PLAYBACK_S = 0.04
_CONNECT_TIMEOUT_S = 2.0
# Long enough for a Bluetooth loudspeaker to wake up.
_STALLED_AFTER_S = 5.0
_FLOAT32LE, _SAMPLE_BYTES = 5, 4
_CONTEXT_READY, _STREAM_READY = 4, 2
_NO_AUTOSPAWN = 0x1
_DONT_MOVE, _ADJUST_LATENCY, _EARLY_REQUESTS = 0x200, 0x2000, 0x4000
_MONO = ("mono",)
_SERVER_CHOOSES = 0xFFFF_FFFF


class _SampleSpec(ctypes.Structure):
    _fields_ = (("format", c_int), ("rate", c_uint32), ("channels", c_uint8))


class _ChannelMap(ctypes.Structure):
    _fields_ = (("channels", c_uint8), ("positions", c_int * 32))


class _BufferAttributes(ctypes.Structure):
    _fields_ = tuple((name, c_uint32) for name in ("maxlength", "tlength", "prebuf", "minreq", "fragsize"))


_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "mainloop_new": (c_void_p, []),
    "mainloop_get_api": (c_void_p, [c_void_p]),
    "mainloop_prepare": (c_int, [c_void_p, c_int]),
    "mainloop_poll": (c_int, [c_void_p]),
    "mainloop_dispatch": (c_int, [c_void_p]),
    "mainloop_free": (None, [c_void_p]),
    "context_new": (c_void_p, [c_void_p, c_char_p]),
    "context_connect": (c_int, [c_void_p, c_char_p, c_int, c_void_p]),
    "context_get_state": (c_int, [c_void_p]),
    "context_disconnect": (None, [c_void_p]),
    "context_unref": (None, [c_void_p]),
    "channel_map_parse": (c_void_p, [c_void_p, c_char_p]),
    "proplist_from_string": (c_void_p, [c_char_p]),
    "proplist_free": (None, [c_void_p]),
    "stream_new_with_proplist": (c_void_p, [c_void_p, c_char_p, c_void_p, c_void_p, c_void_p]),
    "stream_connect_record": (c_int, [c_void_p, c_char_p, c_void_p, c_int]),
    "stream_connect_playback": (c_int, [c_void_p, c_char_p, c_void_p, c_int, c_void_p, c_void_p]),
    "stream_get_state": (c_int, [c_void_p]),
    "stream_get_device_name": (c_char_p, [c_void_p]),
    "stream_peek": (c_int, [c_void_p, POINTER(c_void_p), POINTER(c_size_t)]),
    "stream_drop": (c_int, [c_void_p]),
    "stream_writable_size": (c_size_t, [c_void_p]),
    "stream_write": (c_int, [c_void_p, c_void_p, c_size_t, c_void_p, c_int64, c_int]),
    "stream_unref": (None, [c_void_p]),
}


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL("libpulse.so.0")
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, f"pa_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _gone(device: str) -> DeviceError:
    return DeviceError(f"The device {device} is gone or can't be opened. Run `voiceveil devices`.")


def _channel_names(device: str) -> list[str]:
    try:
        with pulsectl.Pulse("voiceveil", connect=False) as pulse:
            pulse.connect(autospawn=False, timeout=_CONNECT_TIMEOUT_S)
            return list(pulse.get_source_by_name(device).channel_list)
    except (pulsectl.PulseError, pulsectl.PulseDisconnected) as error:
        raise _gone(device) from error


class _Stream:
    """Its own connection and loop, with no callbacks: the server does the buffering."""

    def __init__(self, device: str, rate_hz: int, client: str, channels: Sequence[str], playback: bool) -> None:
        self._pa = pa = _library()
        self._device = device
        self._loop = pa.pa_mainloop_new()
        self._context = pa.pa_context_new(pa.pa_mainloop_get_api(self._loop), client.encode())
        self._stream = None
        try:
            self._connect(rate_hz, client, channels, playback)
        except DeviceError:
            self.close()
            raise

    def _connect(self, rate_hz: int, client: str, channels: Sequence[str], playback: bool) -> None:
        pa, deadline = self._pa, time.monotonic() + _CONNECT_TIMEOUT_S
        pa.pa_context_connect(self._context, None, _NO_AUTOSPAWN, None)
        while pa.pa_context_get_state(self._context) < _CONTEXT_READY and time.monotonic() < deadline:
            self._turn(0.05)
        if pa.pa_context_get_state(self._context) != _CONTEXT_READY:
            raise DeviceError("The sound server does not answer. Start PipeWire or PulseAudio.")
        spec, channel_map = _SampleSpec(_FLOAT32LE, rate_hz, len(channels)), _ChannelMap()
        pa.pa_channel_map_parse(byref(channel_map), ",".join(channels).encode())
        block, ahead = (round(seconds * rate_hz) * _SAMPLE_BYTES * len(channels) for seconds in (BLOCK_S, _PLAYBACK_S))
        buffers = _BufferAttributes(_SERVER_CHOOSES, ahead, 2 * block, block // 8 * _SAMPLE_BYTES, block)
        # Without this, WirePlumber 0.5 leaves a pinned stream hanging when its device goes.
        properties = pa.pa_proplist_from_string(b"node.dont-fallback=true")
        self._stream = pa.pa_stream_new_with_proplist(
            self._context, client.encode(), byref(spec), byref(channel_map), properties
        )
        pa.pa_proplist_free(properties)
        arguments = (self._stream, self._device.encode(), byref(buffers))
        if playback:
            # With _ADJUST_LATENCY, the server would give half of the buffer to its device, where it covers nothing.
            pa.pa_stream_connect_playback(*arguments, _DONT_MOVE | _EARLY_REQUESTS, None, None)
        else:
            pa.pa_stream_connect_record(*arguments, _DONT_MOVE | _ADJUST_LATENCY)
        while pa.pa_stream_get_state(self._stream) < _STREAM_READY and time.monotonic() < deadline:
            self._turn(0.05)
        self._check()

    def _turn(self, timeout_s: float) -> bool:
        """Whether anything happened."""
        self._pa.pa_mainloop_prepare(self._loop, round(timeout_s * 1e6))
        self._pa.pa_mainloop_poll(self._loop)
        return bool(self._pa.pa_mainloop_dispatch(self._loop) > 0)

    def _catch_up(self) -> None:
        while self._turn(0):
            pass
        self._check()

    def _check(self) -> None:
        ready = self._pa.pa_stream_get_state(self._stream) == _STREAM_READY
        if not ready or self._pa.pa_stream_get_device_name(self._stream) != self._device.encode():
            raise _gone(self._device)

    def close(self) -> None:
        self._pa.pa_context_disconnect(self._context)
        if self._stream:
            self._pa.pa_stream_unref(self._stream)
        self._pa.pa_context_unref(self._context)
        self._pa.pa_mainloop_free(self._loop)


class PulseSource(_Stream):
    latency_s = BLOCK_S

    def __init__(self, device: str, rate_hz: int, client: str, channel: str | None) -> None:
        # An echo holds all of the loudspeakers' channels, so the server mixes those.
        self._channels = _MONO if client == ECHO_CLIENT else _channel_names(device)
        fixed = find_channel(channel, self._channels, device) if channel else None
        self._choice = ChannelChoice(len(self._channels), rate_hz, fixed)
        super().__init__(device, rate_hz, client, self._channels, playback=False)

    def read(self, timeout_s: float) -> Samples:
        deadline = time.monotonic() + timeout_s
        while not (data := self._take()) and (left_s := deadline - time.monotonic()) > 0:
            self._turn(left_s)
        return self._choice.process(np.frombuffer(data, "<f4").reshape(-1, len(self._channels)))

    def _take(self) -> bytes:
        self._catch_up()
        pieces, address, size = [], c_void_p(), c_size_t()
        while self._pa.pa_stream_peek(self._stream, byref(address), byref(size)) == 0 and size.value:
            pieces.append(ctypes.string_at(address, size.value) if address else bytes(size.value))
            self._pa.pa_stream_drop(self._stream)
        return b"".join(pieces)


class PulseSink(_Stream):
    buffer_s: float | None = _PLAYBACK_S

    def __init__(self, device: str, rate_hz: int, client: str) -> None:
        super().__init__(device, rate_hz, client, _MONO, playback=True)
        self._full_since: float | None = None

    def room(self) -> int:
        self._catch_up()
        room, now = int(self._pa.pa_stream_writable_size(self._stream)) // _SAMPLE_BYTES, time.monotonic()
        self._full_since = None if room else self._full_since or now
        if self._full_since and now - self._full_since > _STALLED_AFTER_S:
            raise DeviceError(f"The device {self._device} takes no sound. Check that it is connected.")
        return room

    def write(self, samples: Samples) -> None:
        data = samples.astype("<f4").tobytes()
        self._pa.pa_stream_write(self._stream, data, len(data), None, 0, 0)
        self._catch_up()

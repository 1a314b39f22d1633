"""PulseAudio, and PipeWire through its PulseAudio server: who records what, and which devices to use."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pulsectl

from voiceveil.platform import virtual_mic
from voiceveil.platform.ports import (
    FILTER_TITLE,
    MASKING_TITLE,
    NO_LOUDSPEAKER,
    Device,
    DeviceError,
    Routing,
    Sink,
    Source,
    choose_microphone,
)
from voiceveil.platform.pulse_streams import CLIENT_NAME, PulseSink, PulseSource

_ERRORS = (pulsectl.PulseError, pulsectl.PulseDisconnected)


def _is_microphone(source: Any) -> bool:
    return not virtual_mic.is_ours(source.name) and not source.name.endswith(".monitor")


def _app_name(recorder: Any) -> str:
    name = recorder.proplist.get("application.name") or recorder.name or "an unnamed app"
    return "".join(character if character.isprintable() else " " for character in name)[:80]


def _is_an_app(recorder: Any) -> bool:
    """Not one of the server's own filters, a volume meter, or this filter."""
    properties = recorder.proplist
    if "node.link-group" in properties or not (properties.get("application.name") or properties.get("client.id")):
        return False
    is_meter = recorder.resample_method == "peaks" or properties.get("stream.monitor") == "true"
    return not is_meter and properties.get("application.name") != CLIENT_NAME


class PulseSystem:
    def __init__(self) -> None:
        self._server: pulsectl.Pulse | None = None
        self._changed = False
        with self._connected():
            pass

    @contextlib.contextmanager
    def _connected(self) -> Iterator[pulsectl.Pulse]:
        try:
            if self._server is None:
                self._server = pulsectl.Pulse(f"{CLIENT_NAME} {os.getpid()}", connect=False)
                self._server.connect(autospawn=False)
                self._server.event_mask_set("server", "source", "source_output", "sink_input")
                self._server.event_callback_set(self._note_change)
            yield self._server
        except _ERRORS as error:
            self.close()
            raise DeviceError(f"The sound server failed ({error}). Start PipeWire or PulseAudio.") from error

    def _note_change(self, _event: object) -> None:
        self._changed = True
        raise pulsectl.PulseLoopStop

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
            self._server = None

    def name(self) -> str:
        with self._connected() as server:
            return str(server.server_info().server_name)

    def microphones(self) -> list[Device]:
        with self._connected() as server:
            return [
                Device(source.name, source.description) for source in server.source_list() if _is_microphone(source)
            ]

    def outputs(self) -> list[Device]:
        with self._connected() as server:
            return [Device(s.name, s.description) for s in server.sink_list() if not virtual_mic.is_ours(s.name)]

    def loudspeaker(self) -> str:
        with self._connected() as server:
            name = server.server_info().default_sink_name
        if not name or virtual_mic.is_ours(name):
            raise DeviceError(NO_LOUDSPEAKER)
        return str(name)

    def virtual_output(self) -> str:
        return virtual_mic.FEED

    def has_virtual_microphone(self) -> bool:
        with self._connected() as server:
            return virtual_mic.SOURCE in (source.name for source in server.source_list())

    @contextlib.contextmanager
    def virtual_ends(self) -> Iterator[tuple[str, str]]:
        with self._connected() as server, virtual_mic.on_trial(server) as ends:
            yield ends

    def keep_routing(self, wanted: str | None, last: str | None, virtual: bool) -> Routing:
        self._changed = False
        with self._connected() as server:
            info = server.server_info()
            if virtual:
                virtual_mic.ensure(server, info)
            sources = {source.name: source for source in server.source_list() if not virtual_mic.is_ours(source.name)}
            playing = [each for each in server.sink_input_list() if not each.corked]
        # A monitor is no microphone, but may be asked for by its full name.
        devices = [Device(n, s.description) for n, s in sources.items() if _is_microphone(s) or n == wanted]
        routing = choose_microphone(devices, wanted, info.default_source_name, last)
        routing = replace(routing, raw_listeners=self.raw_listeners(routing.microphone))
        if not routing.microphone:
            return routing
        source, loudspeaker = sources[routing.microphone], f"{info.default_sink_name}.monitor"
        # A "microphone" that merely copies the loudspeaker would be cancelled whole.
        if loudspeaker in sources and loudspeaker not in (source.name, source.proplist.get("device.master_device")):
            titles = {each.name for each in playing if each.sink == sources[loudspeaker].monitor_of_sink}
            routing = replace(routing, loudspeaker=loudspeaker, only_masking_plays=titles == {MASKING_TITLE})
        muted = f"The microphone {source.name} is muted in the system's sound settings. Unmute it there."
        return replace(routing, problem=muted) if source.mute else routing

    def wait(self, timeout_s: float) -> None:
        with self._connected() as server:
            if not self._changed:
                server.event_listen(timeout_s)

    def _recorders(self, raw: bool, microphone: str | None = None) -> list[Any]:
        with self._connected() as server:
            indexes = {
                source.index
                for source in server.source_list()
                if (_is_microphone(source) or source.name == microphone if raw else virtual_mic.is_ours(source.name))
            }
            return [each for each in server.source_output_list() if each.source in indexes and _is_an_app(each)]

    def raw_listeners(self, microphone: str | None = None) -> tuple[str, ...]:
        """The apps that record any real microphone directly."""
        return tuple(sorted(map(_app_name, self._recorders(True, microphone))))

    def veiled_listeners(self) -> tuple[str, ...]:
        return tuple(sorted(map(_app_name, self._recorders(False))))

    def move_raw_listeners(self, microphone: str | None, app: str | None = None) -> None:
        with self._connected() as server:
            if not self.has_virtual_microphone():
                raise DeviceError("There is no virtual microphone to move them to. Start it with `voiceveil run`.")
            for recorder in self._recorders(True, microphone):
                if app in (None, _app_name(recorder)):
                    virtual_mic.move_to_filter(server, recorder)

    def release(self, last: str | None) -> bool:
        with self._connected() as server:
            routing = choose_microphone(self.microphones(), None, server.server_info().default_source_name, last)
            return virtual_mic.remove(server, routing.microphone)

    def open_source(self, name: str, rate_hz: int) -> Source:
        return PulseSource(name, rate_hz)

    def open_sink(self, name: str, rate_hz: int, title: str = FILTER_TITLE) -> Sink:
        return PulseSink(name, rate_hz, title)

"""The virtual microphone on PulseAudio and PipeWire.

It is made of the server's own modules, so it outlives this process and then gives exact silence.
Beside it stands a second, always silent source, which the server falls back to if the first is unloaded.
Without that, the server would move every recorder to the real microphone.
"""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any

import pulsectl

from voiceveil.platform.ports import DeviceError

SOURCE, FEED = "voiceveil", "voiceveil_feed"
FALLBACK, _FALLBACK_FEED = "voiceveil_silence", "voiceveil_silence_feed"
_TRIAL, _TRIAL_FEED = "voiceveil_trial", "voiceveil_trial_feed"
_NAMES = (SOURCE, FALLBACK, _TRIAL, FEED, _FALLBACK_FEED, _TRIAL_FEED)
_OUR_MODULE = re.compile(rf"\b(?:sink|source)_name=({'|'.join(_NAMES)})(?:\s|$)")
_APPEAR_TIMEOUT_S = 2.0


def is_ours(name: str) -> bool:
    return name.removesuffix(".monitor") in _NAMES


def _sources(server: pulsectl.Pulse) -> dict[str, Any]:
    return {source.name: source for source in server.source_list()}


def _modules(server: pulsectl.Pulse) -> list[tuple[str, int]]:
    matches = ((_OUR_MODULE.search(module.argument or ""), module.index) for module in server.module_list())
    return [(match[1], index) for match, index in matches if match]


def _unload(server: pulsectl.Pulse, name: str) -> None:
    for module_name, index in _modules(server):
        if module_name == name:
            with contextlib.suppress(pulsectl.PulseOperationFailed):  # it went with its master
                server.module_unload(index)


def _load(server: pulsectl.Pulse, source: str, module: str, arguments: str) -> None:
    server.module_load(module, arguments)
    deadline = time.monotonic() + _APPEAR_TIMEOUT_S
    while source not in _sources(server):
        if time.monotonic() > deadline:
            raise DeviceError(f"The sound server did not create {source}. Restart it, and run `voiceveil doctor`.")
        time.sleep(0.01)


def _ensure_pair(server: pulsectl.Pulse, source: str, feed: str, properties: str) -> None:
    if f"{feed}.monitor" not in _sources(server):
        _unload(server, source)
        # Without norewinds, PulseAudio's null sink adds about 110 ms.
        details = f"device.description={feed} device.class=filter priority.session=0"
        shape = "channels=1 channel_map=mono rate=48000 format=float32le norewinds=1"
        _load(server, f"{feed}.monitor", "module-null-sink", f"sink_name={feed} {shape} sink_properties='{details}'")
    if source not in _sources(server):
        _unload(server, source)
        details = f"device.description={source} {properties}"
        arguments = f"source_name={source} master={feed}.monitor source_properties='{details}'"
        _load(server, source, "module-remap-source", arguments)


def _make_default(server: pulsectl.Pulse, name: str) -> None:
    server.source_default_set(name)
    deadline = time.monotonic() + _APPEAR_TIMEOUT_S / 4
    while server.server_info().default_source_name != name and time.monotonic() < deadline:
        time.sleep(0.005)


def ensure(server: pulsectl.Pulse, info: Any) -> None:
    """Creates what is missing, takes the default back, and brings recorders back from the fallback.

    It acts on the caller's server `info`. A second look could take back a default that the caller never saw.
    """
    sources = _sources(server)
    on_pipewire = "PipeWire" in info.server_name
    if not {SOURCE, FALLBACK, f"{FEED}.monitor"} <= sources.keys() or info.default_source_name != SOURCE:
        if not on_pipewire:
            # PulseAudio ranks sources by these two properties.
            _ensure_pair(server, FALLBACK, _FALLBACK_FEED, "device.class=sound device.form_factor=headphone")
        elif FALLBACK not in sources:
            details = f"sink_properties='device.description={FALLBACK} priority.session=30000'"
            arguments = f"sink_name={FALLBACK} media.class=Audio/Source/Virtual channel_map=mono {details}"
            _load(server, FALLBACK, "module-null-sink", arguments)
        # PipeWire falls back to the default before the last.
        _make_default(server, FALLBACK)
        _ensure_pair(server, SOURCE, FEED, "")
        _make_default(server, SOURCE)
        sources = _sources(server)
    if {SOURCE, FALLBACK} <= sources.keys():
        for recorder in server.source_output_list():
            if recorder.source == sources[FALLBACK].index:
                move_to_filter(server, recorder)


@contextlib.contextmanager
def on_trial(server: pulsectl.Pulse) -> Iterator[tuple[str, str]]:
    """The virtual microphone if it is there, or else a twin of it that leaves the default alone."""
    if SOURCE in _sources(server):
        yield FEED, SOURCE
        return
    try:
        _ensure_pair(server, _TRIAL, _TRIAL_FEED, "device.class=filter priority.session=0")
        yield _TRIAL_FEED, _TRIAL
    finally:
        _unload(server, _TRIAL)
        _unload(server, _TRIAL_FEED)


def move_to_filter(server: pulsectl.Pulse, recorder: Any) -> None:
    with contextlib.suppress(pulsectl.PulseOperationFailed):  # it has ended, or has pinned itself
        server.source_output_move(recorder.index, server.get_source_by_name(SOURCE).index)


def remove(server: pulsectl.Pulse, microphone: str | None) -> bool:
    """Gives the default to `microphone`. Returns whether there was anything to remove."""
    present = bool(_modules(server))
    if present and microphone:
        _make_default(server, microphone)
    for name in _NAMES:
        _unload(server, name)
    return present

"""`voiceveil doctor`: each check says what it found, or raises an error that names the remedy."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from voiceveil.app.audio.audience import current_status
from voiceveil.app.audio.guard_process import running_guard
from voiceveil.app.audio.guard_record import load_record
from voiceveil.app.control.status import RESTING, State
from voiceveil.app.data.inventory import take_inventory
from voiceveil.app.store import vault
from voiceveil.app.store.allowed_apps import allowed_apps
from voiceveil.app.store.settings import load_settings, settings_path
from voiceveil.errors import UserError, explain
from voiceveil.filter import Filter
from voiceveil.levels import Level
from voiceveil.platform.ports import DeviceError
from voiceveil.platform.systems import sound_system
from voiceveil.words.catalog import needed_files, recognizer_name

_RATE_HZ = 48_000
_HIGHEST_LOAD = 0.7
_TONE_HZ, _TONE_LEVEL = 9_000, 0.01


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    error: type[Exception] | None = None

    @property
    def passed(self) -> bool:
        return self.error is None


def _settings() -> str:
    return f"level {load_settings().level} ({settings_path()})"


def _models() -> str:
    try:
        return f"loaded, with a delay of {Filter(_RATE_HZ).delay_samples / _RATE_HZ * 1000:.0f} ms"
    except Exception as error:
        raise UserError(f"{error}. Install voiceveil again.") from error


def _words() -> str:
    settings = load_settings()
    if Level.WORDS not in (settings.level, settings.when_others_heard):
        return "not in use"
    for file in needed_files(settings.words, settings.voice):
        file.path()
    return f"{recognizer_name(settings.words)} and a reader are on this machine"


def _data() -> str:
    if unreadable := take_inventory().unreadable:
        raise UserError(" ".join(unreadable))
    return f"it opens, with the key in {place}" if (place := vault.key_place()) else "none is stored"


def _speed() -> str:
    stream, seconds = Filter(_RATE_HZ), 2
    blocks = np.random.default_rng(0).normal(0, 0.05, (100 * seconds, _RATE_HZ // 100))
    started = time.perf_counter()
    for block in blocks:
        stream.process(block)
    load = (time.perf_counter() - started) / seconds
    if load > _HIGHEST_LOAD:
        raise UserError(
            f"it needs {load:.0%} of a core, so there will be gaps. Close programs, or use a faster machine."
        )
    return f"it needs {load:.0%} of a core"


def _microphone() -> str:
    settings = load_settings()
    with contextlib.closing(sound_system()) as system:
        routing = system.routing(settings.input or None, settings.last_input, allowed=allowed_apps())
        if routing.problem or not routing.microphone:
            raise DeviceError(routing.problem)
        with contextlib.closing(system.open_source(routing.microphone, _RATE_HZ)) as source:
            if not len(source.read(3)):
                raise DeviceError(f"{routing.microphone} gives no samples. Plug it in again.")
    if routing.audience.raw_listeners:
        raise DeviceError(
            f"it is recorded directly by {', '.join(routing.audience.raw_listeners)}. Run `voiceveil reroute`."
        )
    return routing.microphone


def _virtual_microphone() -> str:
    with (
        contextlib.closing(sound_system()) as system,
        system.virtual_ends() as (feed, microphone),
        contextlib.closing(system.open_source(microphone, _RATE_HZ)) as source,
        contextlib.closing(system.open_sink(feed, _RATE_HZ)) as sink,
    ):
        tone = (_TONE_LEVEL * np.sin(2 * np.pi * _TONE_HZ * np.arange(4 * _RATE_HZ) / _RATE_HZ)).astype(np.float32)
        heard, deadline = np.zeros(_RATE_HZ // 50, np.float32), time.monotonic() + 3
        while time.monotonic() < deadline:
            if count := min(sink.room(), len(tone)):
                sink.write(tone[:count])
                tone = tone[count:]
            heard = np.concatenate([heard, source.read(0.005)])[-len(heard) :]
            if abs(np.fft.rfft(heard)[_TONE_HZ * len(heard) // _RATE_HZ]) * 2 / len(heard) > _TONE_LEVEL / 4:
                return f"a test tone came through {microphone}"
    raise DeviceError(f"a test tone did not come through. In the sound settings, unmute {feed} and {microphone}.")


def _sound_system() -> str:
    with contextlib.closing(sound_system()) as system:
        return system.name()


def _guard() -> str:
    if not load_record():
        return "off duty until `voiceveil run`"
    if not running_guard():
        raise UserError(
            "it has ended, so apps can choose a real microphone. Run `voiceveil run` or `voiceveil reroute`."
        )
    return "it keeps the routing until `voiceveil release`"


def _service() -> str:
    status = current_status()
    is_trouble = status.state in (State.FAILED, State.EXPOSED, State.NO_INPUT) and status.problem != RESTING
    if is_trouble:
        raise UserError(status.sentence())
    return status.sentence()


def examine() -> Iterator[Finding]:
    checks: dict[str, Callable[[], str]] = {
        "settings": _settings,
        "models": _models,
        "words": _words,
        "personal data": _data,
        "speed": _speed,
        "sound system": _sound_system,
        "microphone": _microphone,
        "virtual microphone": _virtual_microphone,
        "guard": _guard,
        "service": _service,
    }
    for topic, check in checks.items():
        try:
            yield Finding(topic, check())
        except Exception as error:
            yield Finding(topic, explain(error), type(error))

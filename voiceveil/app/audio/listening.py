"""Mono sound at 16 kHz, from a file or straight from the microphone, for the commands that only listen."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from voiceveil.app.audio.reader import open_recording
from voiceveil.app.store.settings import load_settings
from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.dsp.graph import Samples, silence
from voiceveil.errors import UserError
from voiceveil.filter import to_mono
from voiceveil.platform.ports import STALE_S, DeviceError, SoundSystem
from voiceveil.platform.systems import sound_system


def read_blocks(path: Path) -> Iterator[Samples]:
    try:
        with open_recording(path) as recording:
            yield from to_mono(recording.blocks(), recording.rate_hz)
    except (ValueError, av.FFmpegError) as error:
        raise UserError(f"{path} can't be read: {str(error).rstrip('.')}.") from error


def read_start(path: Path, most_s: float) -> Samples:
    pieces, count = [silence(0)], 0
    for block in read_blocks(path):
        pieces.append(block)
        if (count := count + len(block)) >= most_s * RATE_HZ:
            break
    return np.concatenate(pieces)[: round(most_s * RATE_HZ)]


def real_microphone(system: SoundSystem, wanted: str | None = None) -> str:
    settings = load_settings()
    routing = system.routing(wanted or settings.input or None, settings.last_input)
    if routing.problem or not routing.microphone:
        raise DeviceError(routing.problem)
    return routing.microphone


def record(seconds: float, microphone: str | None = None, rate_hz: int = RATE_HZ) -> Samples:
    pieces, deadline = [silence(0)], time.monotonic() + seconds + 3
    with (
        contextlib.closing(sound_system()) as system,
        contextlib.closing(system.open_source(real_microphone(system, microphone), rate_hz)) as source,
    ):
        while sum(map(len, pieces)) < seconds * rate_hz:
            if time.monotonic() > deadline:
                raise DeviceError("The microphone gives no sound. Plug it in again.")
            pieces.append(source.read(STALE_S))
    return np.concatenate(pieces)

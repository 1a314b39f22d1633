"""The sound behind "Hear yourself". It stays in memory, and goes only to the default loudspeaker."""

import contextlib
import dataclasses
import threading

import numpy as np

from voiceveil.app.audio import listening
from voiceveil.app.audio.playout import Playout
from voiceveil.app.store.settings import load_settings
from voiceveil.dsp.graph import Samples
from voiceveil.dsp.steps import padded_steps
from voiceveil.filter import anonymize, spoken_again
from voiceveil.levels import Level
from voiceveil.platform.ports import STALE_S, DeviceError
from voiceveil.platform.systems import sound_system
from voiceveil.treatment import Treatment

RATE_HZ = 48_000
SECONDS = 4
_RANGE_DB = 65


def record(microphone: str | None) -> Samples:
    if not microphone:
        raise DeviceError("There is no microphone. Start the filter, and choose one.")
    return listening.record(SECONDS, microphone, RATE_HZ)


def filtered(audio: Samples, treatment: Treatment) -> Samples:
    if treatment.level is Level.WORDS:
        choices = dataclasses.replace(load_settings().words, redact=treatment.redact)
        return spoken_again([audio[:, None]], RATE_HZ, treatment.voice, choices)
    return anonymize(audio, RATE_HZ, treatment.level, treatment.voice, treatment.keeps)


def play(audio: Samples, stop: threading.Event | None = None) -> None:
    with (
        contextlib.closing(sound_system()) as system,
        contextlib.closing(system.open_sink(system.loudspeaker(), RATE_HZ)) as sink,
    ):
        playout = Playout(sink, RATE_HZ)
        for piece in padded_steps(np.pad(audio, (0, RATE_HZ // 5)), RATE_HZ // 5):
            if not (stop and stop.is_set()):
                playout.play_all(piece)


def monitor(stop: threading.Event) -> None:
    """Plays what the virtual microphone gives, until `stop` is set."""
    with (
        contextlib.closing(sound_system()) as system,
        system.virtual_ends() as (_, microphone),
        contextlib.closing(system.open_source(microphone, RATE_HZ)) as source,
        contextlib.closing(system.open_sink(system.loudspeaker(), RATE_HZ)) as sink,
    ):
        playout = Playout(sink, RATE_HZ)
        while not stop.is_set():
            playout.play(source.read(STALE_S))


def spectrogram(audio: Samples) -> np.ndarray[tuple[int, ...], np.dtype[np.uint8]]:
    """Brightness from 0 to 255, with 6 kHz in the top row and a column every 5 ms."""
    frames = np.lib.stride_tricks.sliding_window_view(audio, 1536)[:: RATE_HZ // 200]
    level_db = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(1536)))[:, 192:0:-1].T + 1e-9)
    brightness = 1 + (level_db - max(level_db.max(), 0)) / _RANGE_DB
    return np.ascontiguousarray(255 * brightness.clip(0, 1), np.uint8)

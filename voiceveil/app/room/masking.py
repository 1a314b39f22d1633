"""Plays the masking sound through a loudspeaker."""

import contextlib
import threading
import time
from collections.abc import Callable

import filelock

from voiceveil.app.audio.listening import real_microphone
from voiceveil.app.audio.playout import Playout
from voiceveil.app.store.folders import runtime_folder
from voiceveil.dsp.graph import silence
from voiceveil.dsp.masking_sound import RATE_HZ, MaskingSound
from voiceveil.errors import UserError
from voiceveil.platform.ports import MASKING_CLIENT, STALE_S, DeviceError, find_device
from voiceveil.platform.systems import sound_system

_DEAD_AFTER_S = 3


def play_masking(
    sound: MaskingSound,
    stop: threading.Event,
    microphone: str | None = None,
    output: str | None = None,
    started: Callable[[str], None] = lambda _: None,
) -> None:
    """Until `stop` is set. `started` is told the loudspeaker's name."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(runtime_folder() / "masker.lock").acquire(timeout=0.5))
        except filelock.Timeout as error:
            raise UserError("Masking sound is playing already. Stop it in the window or its terminal.") from error
        sound.process(silence(RATE_HZ // 10))  # compiles
        system = stack.enter_context(contextlib.closing(sound_system()))
        loudspeaker = find_device(output, system.outputs(), "output") if output else system.loudspeaker()
        source = stack.enter_context(
            contextlib.closing(system.open_source(real_microphone(system, microphone), RATE_HZ))
        )
        sink = stack.enter_context(contextlib.closing(system.open_sink(loudspeaker, RATE_HZ, MASKING_CLIENT)))
        playout = Playout(sink, RATE_HZ)
        started(loudspeaker)
        heard_at = time.monotonic()
        while not stop.is_set():
            if len(block := source.read(STALE_S)):
                heard_at = time.monotonic()
                playout.play(sound.process(block))
            elif time.monotonic() - heard_at > _DEAD_AFTER_S:
                raise DeviceError("The microphone gives no sound, so masking has stopped. Plug it in again.")

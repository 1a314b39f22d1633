"""Picks this machine's sound system."""

import contextlib
import sys
from typing import TYPE_CHECKING

from voiceveil.platform.ports import DeviceError, SoundSystem

if TYPE_CHECKING:
    from voiceveil.platform.pulse import PulseSystem


def sound_server() -> "PulseSystem | None":
    """PulseAudio or PipeWire, if one runs."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # no libpulse, or no server
            from voiceveil.platform.pulse import PulseSystem

            return PulseSystem()
    return None


def sound_system() -> SoundSystem:
    if server := sound_server():
        return server
    try:
        from voiceveil.platform.portaudio import PortAudioSystem
    except OSError as error:
        raise DeviceError(
            "No sound server runs, and PortAudio is missing. Start PipeWire or PulseAudio, or install libportaudio2."
        ) from error
    return PortAudioSystem()

"""This device's microphone and loudspeaker, for the same-room check."""

import contextlib
import time

import numpy as np

from voiceveil.app.audio.listening import real_microphone
from voiceveil.dsp.fingerprint import RATE_HZ
from voiceveil.dsp.graph import Samples, silence
from voiceveil.platform.ports import BLOCK_S, DeviceError
from voiceveil.platform.systems import sound_system

# The other device may start to listen this much later.
_LEAD_S = 0.6


class LocalDevices:
    def __init__(self) -> None:
        self._loudspeaker = None
        with contextlib.closing(sound_system()) as system:
            self._microphone = real_microphone(system)
            with contextlib.suppress(DeviceError):
                self._loudspeaker = system.loudspeaker()
        # With no loudspeaker, PulseAudio and PipeWire offer a stand-in of this name.
        self.can_play = self._loudspeaker not in (None, "auto_null")

    def listen(self, count: int, playing: Samples | None) -> Samples:
        with contextlib.ExitStack() as stack:
            system, sink, left = stack.enter_context(contextlib.closing(sound_system())), None, silence(0)
            source = stack.enter_context(contextlib.closing(system.open_source(self._microphone, RATE_HZ)))
            if playing is not None:
                sink = stack.enter_context(contextlib.closing(system.open_sink(str(self._loudspeaker), RATE_HZ)))
                left = np.pad(playing, (round(_LEAD_S * RATE_HZ), count))
            pieces, deadline = [silence(0)], time.monotonic() + count / RATE_HZ + 4
            while sum(map(len, pieces)) < count:
                if time.monotonic() > deadline:
                    raise DeviceError("The microphone gives no sound. Plug it in again.")
                if sink and (room := min(sink.room(), len(left))):
                    sink.write(left[:room])
                    left = left[room:]
                pieces.append(source.read(BLOCK_S))
        return np.concatenate(pieces)

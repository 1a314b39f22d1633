"""The receiver's output: all senders together, and silence while there is none."""

import contextlib
import sys
import threading
import time
from pathlib import Path

import numpy as np
import soundfile

from voiceveil.app.audio.router import Router
from voiceveil.app.peering.inbox import Inbox
from voiceveil.dsp.frames import FRAME_SAMPLES, RATE_HZ
from voiceveil.dsp.graph import Chain, Samples, silence
from voiceveil.dsp.limiter import Limiter
from voiceveil.dsp.resample import Resampler
from voiceveil.errors import UserError
from voiceveil.platform.pipes import NoSink, PipeSink
from voiceveil.platform.ports import BLOCK_S, DeviceError, Sink
from voiceveil.platform.systems import sound_system

_FILES = {".wav": "WAV", ".flac": "FLAC", ".raw": "RAW", ".pcm": "RAW"}
_LARGEST_WAV_SAMPLES = 2**31 - 2**20


class _FileSink:
    buffer_s: float | None = None

    def __init__(self, path: Path, rate_hz: int) -> None:
        try:
            self._file = soundfile.SoundFile(path, "x", rate_hz, 1, "PCM_16", format=_FILES[path.suffix.lower()])
        except soundfile.LibsndfileError as error:
            raise OSError(f"{path} can't be written. Check its folder and the permissions.") from error

    def room(self) -> int:
        return sys.maxsize

    def write(self, samples: Samples) -> None:
        if self._file.format == "WAV" and self._file.frames > _LARGEST_WAV_SAMPLES:
            raise OSError(f"{self._file.name} has reached the 4 GB of a WAV file. For longer, name a .flac file.")
        self._file.write(samples)

    def close(self) -> None:
        self._file.close()


class Mixer:
    """`output` is a device's name, a file's, "-" for stdout, "none", or None for the virtual microphone."""

    def __init__(self, output: str | None, rate_hz: int | None) -> None:
        self._output, self._router = output, None
        if output and Path(output).suffix.lower() in _FILES:
            if Path(output).exists():
                raise UserError(f"{output} exists already. Choose another name.")
        elif output not in ("-", "none"):
            self._router = Router(sound_system(), None, None, output)
            self._router.check()
        self._rate_hz = rate_hz or (48_000 if self._router else 16_000)
        self._chain = Chain(Resampler(RATE_HZ, self._rate_hz), Limiter(self._rate_hz))
        self._chain.process(silence(FRAME_SAMPLES))  # compiles
        self._inboxes: dict[Inbox, bool] = {}

    def add(self, inbox: Inbox) -> None:
        self._inboxes[inbox] = True

    def remove(self, inbox: Inbox) -> None:
        """What it holds is still played."""
        inbox.close()
        self._inboxes[inbox] = False

    def _mixed(self) -> Samples:
        total = silence(FRAME_SAMPLES)
        for inbox, is_open in self._inboxes.copy().items():
            total += inbox.pull(FRAME_SAMPLES)
            if not is_open and inbox.is_done():
                del self._inboxes[inbox]
        return self._chain.process(np.nan_to_num(total))

    def _open(self) -> Sink:
        if self._router:
            return self._router.open_output(self._rate_hz)
        if self._output in ("-", "none"):
            return PipeSink(is_live=True) if self._output == "-" else NoSink()
        return _FileSink(Path(str(self._output)), self._rate_hz)

    def run(self, stop: threading.Event) -> None:
        if self._router:
            threading.Thread(target=self._router.run, daemon=True).start()
        while not stop.is_set():
            with contextlib.suppress(DeviceError), contextlib.closing(self._open()) as sink:
                self._play(sink, stop)
            stop.wait(0.2)

    def _play(self, sink: Sink, stop: threading.Event) -> None:
        due, block = time.monotonic(), silence(0)
        while not stop.is_set():
            if sink.buffer_s is None:
                due = max(due + BLOCK_S, time.monotonic() - 0.5)
                time.sleep(max(0, due - time.monotonic()))
            if room := sink.room():
                block = block if len(block) else self._mixed()
                sink.write(block[:room])
                block = block[room:]
            else:
                time.sleep(BLOCK_S / 4)

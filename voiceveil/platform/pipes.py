"""Raw 16-bit little-endian mono PCM on standard input and output."""

import contextlib
import os
import sys

import numpy as np

from voiceveil.platform.ports import Samples

_FULL_SCALE = 32_768


class PipeSource:
    latency_s = 0.0

    def __init__(self, rate_hz: int) -> None:
        self._most_bytes = rate_hz // 50 * 2
        self._odd_byte = b""

    def read(self, timeout_s: float) -> Samples:
        received = os.read(0, self._most_bytes)
        if not received:
            raise EOFError
        data = self._odd_byte + received
        self._odd_byte = data[len(data) // 2 * 2 :]
        return np.frombuffer(data, "<i2", len(data) // 2).astype(np.float32) / np.float32(_FULL_SCALE)

    def close(self) -> None:
        pass


class PipeSink:
    buffer_s: float | None = None

    def __init__(self, is_live: bool) -> None:
        if is_live and sys.platform == "linux":
            import fcntl

            # A pipe would otherwise store seconds of old speech for a reader that stalls.
            with contextlib.suppress(OSError):
                fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 8192)

    def room(self) -> int:
        return sys.maxsize

    def write(self, samples: Samples) -> None:
        data = np.clip(np.rint(samples * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype("<i2").tobytes()
        while data:
            data = data[os.write(1, data) :]

    def close(self) -> None:
        pass


class NoSink(PipeSink):
    def __init__(self) -> None:
        super().__init__(is_live=False)

    def write(self, samples: Samples) -> None:
        pass

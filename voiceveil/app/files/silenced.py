"""Finds long stretches where there was sound and the output has none, so that lost speech is noticed."""

import numpy as np

from voiceveil.dsp.graph import Samples

_WINDOW_S = 0.1
_SOUND_RMS = 10 ** (-50 / 20)
_SHORTEST_S = 3.0
_LONGEST_LULL_S = 2.0


class Loudness:
    """Whether each window of each channel is louder than `rms`."""

    def __init__(self, rate_hz: int, channels: int, rms: float) -> None:
        self._size, self._rms = round(_WINDOW_S * rate_hz), rms
        self._rest = np.zeros((0, channels), np.float32)
        self._flags = bytearray()

    def note(self, block: Samples) -> Samples:
        """Passes the block on."""
        samples = np.concatenate([self._rest, block])
        whole = len(samples) - len(samples) % self._size
        self._flags += (samples[:whole].reshape(-1, self._size, samples.shape[1]).std(1) > self._rms).tobytes()
        self._rest = samples[whole:]
        return block

    def flags(self, channel: int) -> bytearray:
        return self._flags[channel :: self._rest.shape[1]]


class SilenceWatch:
    def __init__(self, rate_hz: int, channels: int) -> None:
        self.before, self.after = Loudness(rate_hz, channels, _SOUND_RMS), Loudness(rate_hz, channels, 0)
        self._window_s = round(_WINDOW_S * rate_hz) / rate_hz

    def stretches_s(self, channel: int) -> list[tuple[float, float]]:
        """The start and end of each."""
        spans: list[tuple[float, float]] = []
        interrupted = True
        for index, (had, has) in enumerate(zip(self.before.flags(channel), self.after.flags(channel), strict=True)):
            start_s = index * self._window_s
            if has:
                interrupted = True
            elif had:
                continues = not interrupted and start_s - spans[-1][1] <= _LONGEST_LULL_S
                spans.append((spans.pop()[0] if continues else start_s, start_s + self._window_s))
                interrupted = False
        return [(start_s, end_s) for start_s, end_s in spans if end_s - start_s >= _SHORTEST_S]

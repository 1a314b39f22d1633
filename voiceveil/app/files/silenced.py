"""Finds long stretches where there was sound and the output has none, so that lost speech is noticed."""

import numpy as np

from voiceveil.dsp.graph import Samples

_WINDOW_S = 0.1
# Sound is what is louder than this, or stands out from the recording's background, unless that is all but silent.
_SOUND_RMS, _OVER_BACKGROUND, _QUIETEST_BACKGROUND_RMS = 10 ** (-50 / 20), 10 ** (12 / 20), 10 ** (-78 / 20)
_SHORTEST_S = 2.0
_LONGEST_LULL_S = 2.0


class Meter:
    """The RMS of each window of each channel."""

    def __init__(self, rate_hz: int, channels: int, window_s: float) -> None:
        self._size, self._position, self._windows = window_s * rate_hz, 0, 0
        self._rest = np.zeros((0, channels), np.float32)
        self._levels = [self._rest]

    def note(self, block: Samples) -> Samples:
        """Passes the block on."""
        samples = np.concatenate([self._rest, block])
        last = int((self._position + len(samples)) / self._size)
        edges = (np.arange(self._windows, last + 1) * self._size).astype(int) - self._position
        windows = samples[edges[:-1, None] + np.arange(int(self._size))]
        self._levels.append(windows.std(1))
        self._rest, self._position, self._windows = samples[edges[-1] :], self._position + edges[-1], last
        return block

    def levels(self) -> Samples:
        return np.concatenate(self._levels)


class SilenceWatch:
    def __init__(self, rate_hz: int, channels: int) -> None:
        self.before, self.after = Meter(rate_hz, channels, _WINDOW_S), Meter(rate_hz, channels, _WINDOW_S)

    def stretches_s(self, channel: int) -> list[tuple[float, float]]:
        """The start and end of each."""
        spans: list[tuple[float, float]] = []
        before, after, interrupted = self.before.levels()[:, channel], self.after.levels()[:, channel], True
        background = max(_QUIETEST_BACKGROUND_RMS, np.quantile(before, 0.05) if len(before) else 0)
        sounds = before > min(_SOUND_RMS, _OVER_BACKGROUND * background)
        for index, (had, has) in enumerate(zip(sounds, after > 0, strict=True)):
            start_s = index * _WINDOW_S
            if has:
                interrupted = True
            elif had:
                continues = not interrupted and start_s - spans[-1][1] <= _LONGEST_LULL_S
                spans.append((spans.pop()[0] if continues else start_s, start_s + _WINDOW_S))
                interrupted = False
        return [(start_s, end_s) for start_s, end_s in spans if end_s - start_s >= _SHORTEST_S]

"""Where the filter's output goes: a sink for sound, or the link's outbox."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from voiceveil.app.audio.playout import Playout
from voiceveil.dsp.graph import Samples, silence
from voiceveil.platform.ports import Sink

_Taken = TypeVar("_Taken", contravariant=True)


class Outlet(Protocol[_Taken]):
    """`tail_s` is the silence that must follow the input for its end to come out."""

    tail_s: float

    @property
    def latency_s(self) -> float: ...

    def portions(self, block: Samples) -> Iterable[Samples]:
        """The input, cut as this outlet needs it to be processed."""

    def put(self, output: _Taken) -> bool:
        """Whether all of it gets out without a gap."""

    def peak_of(self, output: _Taken) -> float: ...

    def drain(self) -> None:
        """Returns once all has left."""

    def close(self) -> None: ...


class SoundOutlet:
    tail_s = 0.0

    def __init__(self, sink: Sink, rate_hz: int, lossless: bool) -> None:
        self._sink, self._rate_hz, self._lossless, self._playout = sink, rate_hz, lossless, Playout(sink, rate_hz)

    @property
    def latency_s(self) -> float:
        return self._playout.latency_s

    def portions(self, block: Samples) -> Iterable[Samples]:
        return [block]

    def put(self, output: Samples) -> bool:
        if not self._lossless:
            return self._playout.play(output)
        self._playout.play_all(output)
        return True

    def peak_of(self, output: Samples) -> float:
        return float(abs(output).max(initial=0))

    def drain(self) -> None:
        self._playout.play_all(silence(round(4 * (self._sink.buffer_s or 0) * self._rate_hz)))

    def close(self) -> None:
        self._sink.close()

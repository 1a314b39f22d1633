import numpy as np
import pytest

from voiceveil.app.audio import playout

RATE, BLOCK = 16_000, 160


class ClockedSink:
    """A device whose clock runs at its own speed."""

    buffer_s = 0.03

    def __init__(self):
        self.queued = 0.0

    def room(self):
        return int(self.buffer_s * RATE - self.queued)

    def write(self, samples):
        self.queued += len(samples)


@pytest.mark.parametrize("pauses", [True, False])
def test_a_slow_output_clock_does_not_build_up_delay(monkeypatch, pauses):
    now, sink, gaps = 0.0, ClockedSink(), 0
    monkeypatch.setattr(playout.time, "monotonic", lambda: now)
    feeder = playout.Playout(sink, RATE)
    for index in range(30_000):
        now += BLOCK / RATE
        sink.queued = max(0, sink.queued - BLOCK * 0.9995)
        gaps += not feeder.play(np.full(BLOCK, 0 if pauses and index % 300 > 200 else 0.1, np.float32))
        assert feeder.latency_s < 0.042
    assert (gaps == 0) == pauses

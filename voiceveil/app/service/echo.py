"""Takes the loudspeaker's sound out of the microphone's, with WebRTC's echo canceller."""

import numpy as np
from pywebrtc_audio import AudioProcessor

from voiceveil.dsp.graph import Samples, silence

# The canceller adds delay and colours the speech, so it runs only while something has played lately.
_IDLE_AFTER_S = 30
_AUDIBLE = 1e-4
_MOST_WAITING_BLOCKS = 4


class EchoCanceller:
    def __init__(self, rate_hz: int) -> None:
        self._processor = AudioProcessor(sample_rate=rate_hz, echo_cancellation=True)
        self._block = rate_hz // 100
        self._idle_samples = self._quiet_samples = _IDLE_AFTER_S * rate_hz
        self._heard, self._played = silence(0), silence(0)

    def process(self, heard: Samples, played: Samples) -> Samples:
        """Both come as they arrive, in any amounts. The output comes in whole 10 ms blocks while it is at work."""
        self._quiet_samples = 0 if (np.abs(played) > _AUDIBLE).any() else self._quiet_samples + len(heard)
        heard, played = np.concatenate([self._heard, heard]), np.concatenate([self._played, played])
        if self._quiet_samples >= self._idle_samples:
            self._heard, self._played = silence(0), silence(0)
            return heard
        count = len(heard) - len(heard) % self._block
        # A reference that lags its own echo is useless, so little of it may wait.
        self._heard, self._played = heard[count:], played[count:][-_MOST_WAITING_BLOCKS * self._block :]
        reference = np.pad(played[:count], (max(0, count - len(played)), 0))
        return np.asarray(self._processor.process(heard[:count], reference), np.float32) if count else silence(0)

"""Takes the loudspeaker's sound out of the microphone's, with WebRTC's echo canceller."""

import numpy as np
from pywebrtc_audio import AudioProcessor

from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.steps import StepCutter

# The canceller adds delay and colours the speech, so it runs only while something has played lately.
_IDLE_AFTER_S = 30
_AUDIBLE = 1e-4
_MOST_WAITING_BLOCKS = 4


class EchoCanceller:
    def __init__(self, rate_hz: int) -> None:
        self._processor = AudioProcessor(sample_rate=rate_hz, echo_cancellation=True)
        self._cutter = StepCutter(rate_hz // 100)
        self._idle_samples = self._quiet_samples = _IDLE_AFTER_S * rate_hz
        self._played = silence(0)

    def process(self, heard: Samples, played: Samples) -> Samples:
        """Both come as they arrive, in any amounts. The output comes in whole 10 ms blocks while it is at work."""
        self._quiet_samples = 0 if (np.abs(played) > _AUDIBLE).any() else self._quiet_samples + len(heard)
        if self._quiet_samples >= self._idle_samples:
            heard = np.concatenate([self._cutter.waiting, heard])
            self._cutter.reset()
            self._played = silence(0)
            return heard
        heard, played = self._cutter.cut(heard).ravel(), np.concatenate([self._played, played])
        count = len(heard)
        # A reference that lags its own echo is useless, so little of it may wait.
        self._played = played[count:][-_MOST_WAITING_BLOCKS * self._cutter.step_samples :]
        reference = np.pad(played[:count], (max(0, count - len(played)), 0))
        return np.asarray(self._processor.process(heard, reference), np.float32) if count else silence(0)

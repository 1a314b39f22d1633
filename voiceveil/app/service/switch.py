"""The live filter: changes level or voice without a click, and turns every failure into silence."""

import time

import numpy as np

from voiceveil.dsp.graph import Samples, silence
from voiceveil.filter import Filter
from voiceveil.levels import LEVELS

_FADE_S = 0.005
_RETRY_S = 0.5


class Switch:
    """`select` may be called from another thread. All else belongs to the audio thread."""

    def __init__(self, rate_hz: int, level: str, voice: str) -> None:
        self._rate_hz = rate_hz
        for each in LEVELS:  # loads and compiles now what a later change will need
            Filter(rate_hz, each, voice)
        self.level, self.voice = level, voice
        self._active = self._wanted = Filter(rate_hz, level, voice)
        self.failure: str | None = None
        self.failures = 0
        self._gain_steps = self._fade_samples = round(_FADE_S * rate_hz)
        self._failed_at = 0.0

    @property
    def delay_samples(self) -> int:
        return self._active.delay_samples

    def select(self, level: str, voice: str) -> None:
        if level != self.level or (level == "veil" and voice != self.voice):
            self._wanted = Filter(self._rate_hz, level, voice)
        self.level, self.voice = level, voice

    def process(self, block: Samples) -> Samples:
        wanted = self._wanted
        if self._gain_steps == 0:
            self._active = wanted
        output = self._filtered(block)
        direction = 1 if self._active is wanted else -1
        if len(block) == 0 or (direction == 1 and self._gain_steps == self._fade_samples):
            return output
        steps = np.clip(self._gain_steps + direction * np.arange(1, len(block) + 1), 0, self._fade_samples)
        self._gain_steps = int(steps[-1])
        return np.asarray(output * steps / self._fade_samples, np.float32)

    def forget(self) -> None:
        """Drops the speech in flight, so that nothing said before a stall comes out after it."""
        self._active.reset()
        self._gain_steps = 0

    def _filtered(self, block: Samples) -> Samples:
        # A failure stands for a while: a model that runs every fourth block must not seem well in between.
        if self.failure and time.monotonic() - self._failed_at < _RETRY_S:
            return silence(len(block))
        try:
            output = self._active.process(block)
        except Exception as error:
            self.failure = f"The model failed: {error}. It is tried again. If this stays, run `voiceveil doctor`."
            self.failures += 1
            self._failed_at = time.monotonic()
            self.forget()
            return silence(len(block))
        if time.monotonic() - self._failed_at > 2 * _RETRY_S:
            self.failure = None
        return output

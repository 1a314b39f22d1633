"""The live filter: changes level or voice without a click, and turns every failure into silence."""

import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from voiceveil.app.service.words_stream import WordsStream
from voiceveil.dsp.graph import Samples, silence

_FADE_S = 0.005
_RETRY_S = 0.5


class Stream(Protocol):
    """A level at work, such as a Filter."""

    @property
    def delay_samples(self) -> int: ...

    def process(self, block: Samples) -> Samples: ...

    def reset(self) -> None: ...


class Switch:
    """`select` may be called from another thread. All else belongs to the audio thread.

    So may `gate` be set: what the input passes first, or why that is missing.
    """

    def __init__(self, rate_hz: int, level: str, voice: str, open_stream: Callable[[str, str], Stream]) -> None:
        self._open_stream, self.level, self.voice = open_stream, level, voice
        self._active = self._wanted = open_stream(level, voice)
        self._failure: str | None = None
        self.failures = 0
        self._gain_steps = self._fade_samples = round(_FADE_S * rate_hz)
        self._failed_at = 0.0
        self._selections = self._followed = 0
        self.gate: Stream | str | None = None

    @property
    def delay_samples(self) -> int:
        gate = self.gate
        return self._active.delay_samples + (0 if gate is None or isinstance(gate, str) else gate.delay_samples)

    @property
    def failure(self) -> str | None:
        if isinstance(gate := self.gate, str):
            return gate
        return self._failure or (self._wanted.failure if isinstance(self._wanted, WordsStream) else None)

    @property
    def loading(self) -> bool:
        return isinstance(self._wanted, WordsStream) and self._wanted.loading

    def select(self, level: str, voice: str, afresh: bool = False) -> None:
        if afresh or level != self.level or (level in ("veil", "words") and voice != self.voice):
            self._wanted = self._open_stream(level, voice)
            self._selections += 1
        self.level, self.voice = level, voice

    def process(self, block: Samples) -> Samples:
        if self._gain_steps == 0 and self._followed != self._selections:
            if isinstance(self._active, WordsStream):
                self._active.drop_all()
            self._followed, self._active = self._selections, self._wanted
            self._empty_gate()
        direction = 1 if self._followed == self._selections else -1
        output = self._filtered(block)
        if len(block) == 0 or (direction == 1 and self._gain_steps == self._fade_samples):
            return output
        steps = np.clip(self._gain_steps + direction * np.arange(1, len(block) + 1), 0, self._fade_samples)
        self._gain_steps = int(steps[-1])
        return np.asarray(output * steps / self._fade_samples, np.float32)

    def finish(self) -> Samples:
        """What is still in the filter when the input has ended."""
        if isinstance(self._active, WordsStream) and self._followed == self._selections:
            return np.concatenate([self.process(silence(self.delay_samples)), self._active.finish()])
        return self.process(silence(self.delay_samples))

    def forget(self) -> None:
        """Drops the speech in flight, so that nothing said before a stall comes out after it."""
        self._active.reset()
        self._empty_gate()
        self._gain_steps = 0

    def _empty_gate(self) -> None:
        """What was said at one level, or while muted, must not come out at the next."""
        if not isinstance(gate := self.gate, str | None):
            gate.reset()

    def _filtered(self, block: Samples) -> Samples:
        # A failure stands for a while: a model that runs every fourth block must not seem well in between.
        if self._failure and time.monotonic() - self._failed_at < _RETRY_S:
            return silence(len(block))
        try:
            if (gate := self.gate) is not None:
                block = silence(len(block)) if isinstance(gate, str) else gate.process(block)
            output = self._active.process(block)
        except Exception as error:
            self._failure = f"The model failed: {error}. It is tried again. If this stays, run `voiceveil doctor`."
            self.failures += 1
            self._failed_at = time.monotonic()
            self.forget()
            return silence(len(block))
        if time.monotonic() - self._failed_at > 2 * _RETRY_S:
            self._failure = None
        return output

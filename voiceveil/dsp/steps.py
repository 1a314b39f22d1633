"""Cuts audio into steps of one length, for models that take a fixed amount at a time."""

import numpy as np

from voiceveil.dsp.graph import Samples, silence


class StepCutter:
    """For a stream. What does not fill a step waits for the next block."""

    def __init__(self, step_samples: int) -> None:
        self.step_samples = step_samples
        self.reset()

    def reset(self) -> None:
        self.waiting = silence(0)

    def cut(self, block: Samples) -> Samples:
        """The steps that `block` completes, shaped (steps, step_samples)."""
        heard = np.concatenate([self.waiting, block])
        whole = len(heard) - len(heard) % self.step_samples
        self.waiting = heard[whole:].copy()
        return heard[:whole].reshape(-1, self.step_samples)


def padded_steps(audio: Samples, step_samples: int) -> Samples:
    """All of a recording, shaped (steps, step_samples). Silence fills the last step."""
    return np.pad(audio, (0, -len(audio) % step_samples)).reshape(-1, step_samples)

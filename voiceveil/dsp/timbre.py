"""Moves the vocoder's parameters from the model's own voice to the chosen one."""

import numpy as np

from voiceveil.dsp.graph import Samples
from voiceveil.dsp.vocoder import ENVELOPE, ENVELOPE_HZ, PITCH, VOICING, interpolation

_MODEL_PITCH_HZ = 205
# A regression blurs the formants. Sharpening them sounds cleaner, but past this it costs words.
_SHARPENING, _BLUR_POINTS = 0.3, 8


class TimbreShift:
    """log envelope(f) becomes sharpen(log envelope(f / formants))."""

    def __init__(self, pitch_hz: float, formants: float) -> None:
        points = np.arange(len(ENVELOPE_HZ))
        blur = np.exp(-0.5 * ((points[:, None] - points) / _BLUR_POINTS) ** 2)
        sharpen = (1 + _SHARPENING) * np.eye(len(points)) - _SHARPENING * blur / blur.sum(0)
        self.matrix = (sharpen @ interpolation(ENVELOPE_HZ, ENVELOPE_HZ / formants)).astype(np.float32)
        self._pitch = np.float32(np.log(pitch_hz / _MODEL_PITCH_HZ))

    def apply(self, parameters: Samples) -> Samples:
        moved = parameters.copy()
        moved[:, PITCH] += self._pitch
        moved[:, VOICING] = parameters[:, VOICING] > 0.5
        moved[:, ENVELOPE] = parameters[:, ENVELOPE] @ self.matrix
        return moved

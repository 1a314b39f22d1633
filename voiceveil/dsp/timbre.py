"""Moves the vocoder's parameters from the model's own voice to the chosen one."""

import math

import numpy as np

from voiceveil.dsp.graph import Samples
from voiceveil.dsp.vocoder import ENVELOPE, ENVELOPE_HZ, NOISE_HZ, NOISE_SHARE, PITCH, VOICING, interpolation

MODEL_PITCH_HZ = 205
# A regression blurs the formants. Sharpening them sounds cleaner, but past this it costs words.
_SHARPENING, _BLUR_POINTS = 0.45, 8
_POINTS = np.arange(len(ENVELOPE_HZ), dtype=np.float64)
_USUAL_ENVELOPE = np.interp(ENVELOPE_HZ, [600, 1_200, 2_500, 4_000, 7_000, 11_000], [-2.5, -4.7, -5.3, -5.3, -6.1, -9])
_KNOTS = 7
QUIRK_COUNT = 2 * _KNOTS + 2
_MOST_WARP, _MOST_CONTRAST, _MOST_BREATH, _MOST_MELODY = 0.06, 0.35, 0.3, 1.7


def usual_formants(pitch_hz: float) -> float:
    """Lower voices come from larger throats."""
    return math.pow(pitch_hz / MODEL_PITCH_HZ, 0.25)


class TimbreShift:
    """log envelope(f) becomes sharpen(log envelope(f / formants)).

    Quirks also bend the frequency axis, widen or narrow each band's swing and the melody, and add or take breath.
    """

    def __init__(self, pitch_hz: float, formants: float, quirks: tuple[float, ...] = ()) -> None:
        *knots, breath, melody = quirks or (0,) * QUIRK_COUNT
        warp, contrast = np.reshape(knots, (2, -1)) @ interpolation(np.linspace(0, _POINTS[-1], _KNOTS), _POINTS)
        blur = np.exp(-0.5 * ((_POINTS[:, None] - _POINTS) / _BLUR_POINTS) ** 2)
        sharpen = (1 + _SHARPENING) * np.eye(len(_POINTS)) - _SHARPENING * blur / blur.sum(0)
        moving = sharpen @ interpolation(ENVELOPE_HZ, ENVELOPE_HZ / formants * (1 + _MOST_WARP * warp))
        self.matrix = ((1 + _MOST_CONTRAST * contrast)[:, None] * moving).astype(np.float32)
        self._offset = (-_MOST_CONTRAST * contrast * _USUAL_ENVELOPE @ moving).astype(np.float32)
        self._breath = (_MOST_BREATH * breath * np.minimum(1, NOISE_HZ / 2_000)).astype(np.float32)
        self._melody = np.float32(_MOST_MELODY**melody)
        self._pitch = np.float32(math.log(pitch_hz) - self._melody * math.log(MODEL_PITCH_HZ))

    def apply(self, parameters: Samples) -> Samples:
        moved = np.empty_like(parameters)
        moved[:, PITCH] = parameters[:, PITCH] * self._melody + self._pitch
        moved[:, VOICING] = parameters[:, VOICING] > 0.5
        moved[:, NOISE_SHARE] = np.maximum(parameters[:, NOISE_SHARE] + self._breath, 0)
        moved[:, ENVELOPE] = parameters[:, ENVELOPE] @ self.matrix + self._offset
        return moved

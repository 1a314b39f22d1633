"""Moves the vocoder's parameters from the model's own voice to the chosen one."""

import functools
import math

import numpy as np

from voiceveil.dsp.graph import Memory, Samples
from voiceveil.dsp.vocoder import (
    ENVELOPE,
    ENVELOPE_HZ,
    NOISE_HZ,
    NOISE_SHARE,
    PARAMETER_COUNT,
    PITCH,
    VOICING,
    interpolation,
)

MODEL_PITCH_HZ = 205
# A regression blurs the formants, and the narrow peaks that tell one throat from another. Sharpening them sounds
# cleaner. Each is a strength and a width in points.
_SHARPENINGS = ((1.0, 2), (0.45, 8))
_POINTS = np.arange(len(ENVELOPE_HZ), dtype=np.float64)
# Each band's level when it is loud. Contrast turns about it, so that all voices are about as loud.
_LOUD_ENVELOPE = np.interp(
    ENVELOPE_HZ, [300, 600, 1_200, 2_500, 4_000, 7_000, 11_000], [-1.1, -0.6, -1.6, -2.8, -3.2, -2.4, -9]
)
_KNOTS = 7
QUIRK_COUNT = 2 * _KNOTS + 2
_MOST_WARP, _MOST_CONTRAST, _MOST_BREATH, _MOST_MELODY = 0.06, 0.35, 0.3, 1.7


def usual_formants(pitch_hz: float) -> float:
    """Lower voices come from larger throats."""
    return math.pow(pitch_hz / MODEL_PITCH_HZ, 0.25)


def upper_formants_lowered(amount: float) -> tuple[float, ...]:
    """The quirks that bend 4 to 7 kHz alone, which says much about a throat and little about the words."""
    return (0, 0, 0, 0, 0.8 * amount, amount) + (0,) * (QUIRK_COUNT - 6)


def _sharpening(strength: float, width: float) -> Memory:
    blur = np.exp(-0.5 * ((_POINTS[:, None] - _POINTS) / width) ** 2)
    return np.asarray((1 + strength) * np.eye(len(_POINTS)) - strength * blur / blur.sum(0))


class TimbreShift:
    """log envelope(f) becomes sharpen(log envelope(f / formants)). All of it is parameters @ matrix + offset.

    Quirks also bend the frequency axis, widen or narrow each band's swing and the melody, and add or take breath.
    """

    def __init__(self, pitch_hz: float, formants: float, quirks: tuple[float, ...] = ()) -> None:
        *knots, breath, melody = quirks or (0,) * QUIRK_COUNT
        warp, contrast = np.reshape(knots, (2, -1)) @ interpolation(np.linspace(0, _POINTS[-1], _KNOTS), _POINTS)
        warping = interpolation(ENVELOPE_HZ, ENVELOPE_HZ / formants * (1 + _MOST_WARP * warp))
        moving = np.linalg.multi_dot([*(_sharpening(*each) for each in _SHARPENINGS), warping])
        self.matrix, self.offset = np.eye(PARAMETER_COUNT, dtype=np.float32), np.zeros(PARAMETER_COUNT, np.float32)
        self.matrix[ENVELOPE, ENVELOPE] = (1 + _MOST_CONTRAST * contrast)[:, None] * moving
        self.offset[ENVELOPE] = -_MOST_CONTRAST * contrast * _LOUD_ENVELOPE @ moving
        self.offset[NOISE_SHARE] = _MOST_BREATH * breath * np.minimum(1, NOISE_HZ / 2_000)
        self.matrix[PITCH, PITCH] = _MOST_MELODY**melody
        self.offset[PITCH] = math.log(pitch_hz) - _MOST_MELODY**melody * math.log(MODEL_PITCH_HZ)

    def apply(self, parameters: Samples) -> Samples:
        moved: Samples = parameters @ self.matrix + self.offset
        moved[:, VOICING] = moved[:, VOICING] > 0.5
        moved[:, NOISE_SHARE] = np.maximum(moved[:, NOISE_SHARE], 0)
        return moved


shift_to = functools.lru_cache(32)(TimbreShift)

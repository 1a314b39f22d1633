"""Finds the voice among a device's channels.

Mixing them would weaken a voice that is on one input of many, and cancel one that is on two with opposed signs.
"""

import math
from collections.abc import Sequence

import numpy as np

from voiceveil.platform.ports import DeviceError, Samples

_FRAME_S = 0.02
# A longer memory holds a channel through longer pauses, and is slower to follow the voice to a quieter one.
_PEAK_MEMORY_S = 0.4
_FLOOR_MEMORY_S = 2.0
# 6 dB keeps it from going back and forth between the sides of a stereo microphone.
_SWITCH_RATIO = 4.0


def find_channel(wanted: str, names: Sequence[str], microphone: str) -> int:
    """By its name, such as AUX2, or by its number from 1, as an interface labels its inputs."""
    for number, name in enumerate(names):
        if wanted.strip().casefold() in (name.casefold(), str(number + 1)):
            return number
    choices = ", ".join(f"{number} ({name})" if name else str(number) for number, name in enumerate(names, 1))
    raise DeviceError(f"The microphone {microphone} has no channel {wanted!r}. Choose one of {choices}.")


class ChannelChoice:
    """Follows the channel whose power lately rose highest above its own floor, so a steady hum does not win."""

    def __init__(self, channels: int, rate_hz: int, fixed: int | None = None) -> None:
        self._channel, self._is_fixed = fixed or 0, fixed is not None or channels == 1
        self._frame_samples = round(_FRAME_S * rate_hz)
        self._unmeasured = np.zeros((0, channels), np.float32)
        self._powers = np.zeros((0, channels))
        self._rises = np.zeros(channels)

    def process(self, block: Samples) -> Samples:
        """Takes a column for each channel."""
        before = self._channel
        if not self._is_fixed:
            self._measure(block)
        if self._channel == before:
            return block[:, before].copy()
        fade = np.linspace(0, 1, len(block), dtype=np.float32)
        return (1 - fade) * block[:, before] + fade * block[:, self._channel]

    def _measure(self, block: Samples) -> None:
        self._unmeasured = np.concatenate([self._unmeasured, np.nan_to_num(block)])
        while len(self._unmeasured) >= self._frame_samples:
            frame, self._unmeasured = np.split(self._unmeasured, [self._frame_samples])
            power = frame.var(axis=0, dtype=np.float64)
            self._powers = np.vstack([self._powers, power])[-round(_FLOOR_MEMORY_S / _FRAME_S) :]
            # Noise wavers too, so only what is well above the floor counts.
            rise = power - 2 * self._powers.min(axis=0)
            self._rises = np.maximum(self._rises * math.exp(-_FRAME_S / _PEAK_MEMORY_S), rise)
        if self._rises.max() > _SWITCH_RATIO * self._rises[self._channel]:
            self._channel = int(self._rises.argmax())

"""Mixes channels into one without letting them cancel."""

import numpy as np

from voiceveil.dsp.graph import Samples

_OPPOSED = -0.5
_SAME, _SILENT_SHARE = 0.999, 1e-6


class Downmix:
    """A channel that mirrors an earlier one, as a miswired cable makes it, is turned over first."""

    def __init__(self) -> None:
        self._products: Samples | float = 0

    def _correlations(self) -> Samples:
        scales = np.sqrt(np.diag(self._products)) + 1e-20
        return np.asarray(self._products / scales / scales[:, None])

    def process(self, block: Samples) -> Samples:
        """From (samples, channels) to (samples,)."""
        changes = np.diff(block.astype(float), axis=0)  # so that an offset or a hum does not decide
        self._products = self._products + changes.T @ changes
        signs = np.ones(block.shape[1], np.float32)
        for channel, row in list(enumerate(self._correlations()))[1:]:
            earlier = (row * signs)[:channel]
            signs[channel] = -1 if earlier[np.abs(earlier).argmax()] < _OPPOSED else 1
        return np.asarray(block @ signs / len(signs), np.float32)

    def distinct_channels(self) -> list[int]:
        """Those that have been neither silent nor a copy of an earlier one."""
        energies, alike = np.diag(self._products), np.abs(np.tril(self._correlations(), -1)).max(1)
        return [int(each) for each in np.flatnonzero((energies > _SILENT_SHARE * energies.max()) & (alike < _SAME))]

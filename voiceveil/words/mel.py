"""The mel scale of Slaney's Auditory Toolbox, which both recognizers were trained with."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.dsp.graph import Samples


def slaney_bands(count: int, fft_size: int) -> Samples:
    """Linear under 1 kHz and logarithmic above, each triangle of one area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE_HZ / 2 / 1000) / step, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(fft_size, 1 / RATE_HZ)
    triangles = [np.interp(hertz, each, (0, 2 / (each[2] - each[0]), 0)) for each in sliding_window_view(edges, 3)]
    return np.array(triangles, np.float32)

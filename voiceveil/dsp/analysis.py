"""The pitch and the spectral envelope of real speech, for the options that keep some of it."""

import numpy as np

from voiceveil.dsp.frames import RATE_HZ
from voiceveil.dsp.graph import Memory, Samples
from voiceveil.dsp.vocoder import ENVELOPE_HZ

WINDOW_SAMPLES = 1_080
LOWEST_HZ, HIGHEST_HZ = 65, 450
_FFT_SIZE, _BAND_HZ, _VOICED, _OCTAVE_COST = 2_048, 7_400, 0.55, 0.06
_TAPER = np.hanning(WINDOW_SAMPLES)
_LAGS = np.arange(RATE_HZ // HIGHEST_HZ, RATE_HZ // LOWEST_HZ)
_TAPER_LOSS = np.correlate(_TAPER, _TAPER, "full")[WINDOW_SAMPLES - 1 + _LAGS] / (_TAPER @ _TAPER)
_BINS_HZ = np.fft.rfftfreq(_FFT_SIZE, 1 / RATE_HZ)
_LOWPASS = 1 / (1 + (_BINS_HZ / 1_200) ** 4)
_TIMES_S = (np.arange(WINDOW_SAMPLES) - WINDOW_SAMPLES / 2) / RATE_HZ


def pitches_hz(windows: Samples, usual_hz: float) -> Memory:
    """By autocorrelation; 0 where there is none. Of rival octaves, it leans to the high and the usual."""
    lags = np.fft.irfft(np.abs(np.fft.rfft(windows * _TAPER, _FFT_SIZE)) ** 2 * _LOWPASS)
    likeness = np.minimum(1, lags[:, _LAGS] / (lags[:, :1] + 1e-12) / _TAPER_LOSS)
    octaves = np.log2(RATE_HZ / _LAGS / usual_hz)
    best = (likeness + _OCTAVE_COST * (octaves - np.maximum(0, np.abs(octaves) - 0.5))).argmax(1)
    is_peak = (best > 0) & (best < len(_LAGS) - 1)
    return np.where(is_peak & (likeness[np.arange(len(best)), best] > _VOICED), RATE_HZ / _LAGS[best], 0)


def envelope(window: Samples, pitch_hz: float, stretch: float) -> Memory:
    """The log amplitude at `stretch` times ENVELOPE_HZ: over three periods, and a band as wide as the pitch."""
    taper = 1 + np.cos(np.pi * np.clip(_TIMES_S * pitch_hz / 1.5, -1, 1))
    power = np.cumsum(np.abs(np.fft.rfft(window * taper, _FFT_SIZE)) ** 2) * _BINS_HZ[1] / (taper @ taper)
    centres_hz = np.clip(ENVELOPE_HZ * stretch, pitch_hz, _BAND_HZ)
    low, high = (np.interp(centres_hz + side * pitch_hz / 2, _BINS_HZ, power) for side in (-1, 1))
    return np.asarray(np.log((high - low) / pitch_hz + 1e-9) / 2 - np.maximum(0, ENVELOPE_HZ - _BAND_HZ) / 1_000)

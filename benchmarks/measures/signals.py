"""Compares two recordings."""

import numpy as np
import scipy.signal

_BANDS_HZ = (100, 500, 1000, 2000, 3000, 4500, 7000)


def _changes(audio: np.ndarray, rate_hz: int) -> np.ndarray:
    """How the level in each band changes, at every millisecond."""
    size = rate_hz // 50
    hertz, _, power = scipy.signal.spectrogram(audio, rate_hz, "hann", size, size - rate_hz // 1000)
    bands = np.add.reduceat(power, np.searchsorted(hertz, _BANDS_HZ[:-1]))
    levels = np.log(bands + 0.01 * bands.mean(1, keepdims=True) + 1e-20)
    return levels[:, 20:] - levels[:, :-20]


def delay_ms(before: np.ndarray, after: np.ndarray, rate_hz: int, longest_ms: int = 400) -> int:
    """The lag at which the bands rise and fall together. It needs no waveform in common. `rate_hz` is whole kHz."""
    pairs = list(zip(_changes(after, rate_hz), _changes(before, rate_hz), strict=True))
    match = sum(scipy.signal.correlate(late, early) for late, early in pairs)
    lags = scipy.signal.correlation_lags(len(pairs[0][0]), len(pairs[0][1]))
    near = np.abs(lags) <= longest_ms
    return int(lags[near][match[near].argmax()])


def waveform_match(original: np.ndarray, heard: np.ndarray, rate_hz: int) -> float:
    """Near 1 if any quarter second of the original's speech is anywhere in `heard`, and well below for another voice.

    Both are whitened first, since any two voiced sounds of one pitch look alike otherwise.
    """

    def whitened(audio: np.ndarray) -> np.ndarray:
        spectrum = scipy.signal.stft(audio.astype(float), nperseg=512)[2]
        flat = spectrum / (np.abs(spectrum) + 0.01 * np.abs(spectrum).mean() + 1e-12)
        return scipy.signal.istft(flat, nperseg=512)[1]

    size = rate_hz // 4
    original, heard = whitened(original), whitened(np.pad(heard, size))
    energy = scipy.signal.fftconvolve(heard**2, np.ones(size), "valid")
    norms = np.sqrt(np.maximum(energy, 0.2 * energy.max() + 1e-12))
    pieces = original[: len(original) // size * size].reshape(-1, size)
    pieces = [piece / np.linalg.norm(piece) for piece in pieces if piece.std() > original.std() / 2]
    return max(float(np.abs(scipy.signal.correlate(heard, piece, "valid") / norms).max()) for piece in pieces)

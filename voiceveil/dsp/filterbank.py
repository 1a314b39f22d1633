"""Kaldi's log mel filter bank, as speaker models in the WeSpeaker convention expect it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voiceveil.dsp.graph import Chain, Node, Samples
from voiceveil.dsp.resample import Resampler

RATE_HZ = 16_000
BANDS = 80
WINDOW_SAMPLES, HOP_SAMPLES = 400, 160
FRAMES_PER_S = RATE_HZ // HOP_SAMPLES
_FFT_SIZE = 512
_PIECE_FRAMES = 2_000


def _triangles() -> Samples:
    mels = np.log1p(np.fft.rfftfreq(_FFT_SIZE, 1 / RATE_HZ) / 700)[:, None]
    edges = np.linspace(np.log1p(20 / 700), np.log1p(RATE_HZ / 2 / 700), BANDS + 2)
    return np.asarray(np.maximum(0, 1 - np.abs(mels - edges[1:-1]) / (edges[1] - edges[0])), np.float32)


_TRIANGLES = _triangles()
_WINDOW = (32_768 * np.hamming(WINDOW_SAMPLES)).astype(np.float32)


def to_model_rate(rate_hz: int) -> Node:
    return Chain() if rate_hz == RATE_HZ else Resampler(rate_hz, RATE_HZ, half_length_s=0.004)


def log_mel(audio: Samples) -> Samples:
    """(frames, BANDS) of 16 kHz audio: the natural log of the power in 25 ms, every 10 ms."""
    if len(audio) < WINDOW_SAMPLES:
        return np.zeros((0, BANDS), np.float32)
    windows = sliding_window_view(audio, WINDOW_SAMPLES)[::HOP_SAMPLES]
    power = np.empty((len(windows), BANDS), np.float32)
    for start in range(0, len(windows), _PIECE_FRAMES):
        frames = windows[start : start + _PIECE_FRAMES]
        frames = frames - frames.mean(1, keepdims=True)
        frames -= np.float32(0.97) * np.concatenate([frames[:, :1], frames[:, :-1]], 1)
        spectrum = np.fft.rfft(frames * _WINDOW, _FFT_SIZE)
        power[start : start + _PIECE_FRAMES] = (spectrum.real**2 + spectrum.imag**2) @ _TRIANGLES
    return np.log(np.maximum(power, np.finfo(np.float32).eps))

"""What happens to 16 kHz speech before and after the filter. Training simulates these in other ways."""

import numpy as np
import pyworld
import scipy.signal
import soxr

from benchmarks.material.corpus import RATE_HZ
from voiceveil.dsp import frames
from voiceveil.dsp.steps import padded_steps
from voiceveil.link.opus import OpusDecoder, OpusEncoder


def at_snr(speech: np.ndarray, noise: np.ndarray, snr_db: float) -> np.ndarray:
    return (speech + noise * speech.std() / noise.std() * 10 ** (-snr_db / 20)).astype(np.float32)


def telephone(speech: np.ndarray) -> np.ndarray:
    band = scipy.signal.butter(8, (300, 3400), "bandpass", fs=RATE_HZ, output="sos")
    return scipy.signal.sosfilt(band, speech).astype(np.float32)


def whispered(speech: np.ndarray) -> np.ndarray:
    """WORLD speaks it again with no voicing, and the lows are cut."""
    audio = speech.astype(float)
    pitch_hz, times = pyworld.dio(audio, RATE_HZ)
    power = pyworld.cheaptrick(audio, pitch_hz, times, RATE_HZ)
    breath = pyworld.synthesize(0 * pitch_hz, power, np.ones_like(power), RATE_HZ)
    return scipy.signal.lfilter(*scipy.signal.butter(2, 400, "highpass", fs=RATE_HZ), breath).astype(np.float32)


def through_opus(speech: np.ndarray) -> np.ndarray:
    """At 24 kbit/s, as in a call."""
    audio, encoder, decoder = soxr.resample(speech, RATE_HZ, frames.RATE_HZ), OpusEncoder(), OpusDecoder()
    steps = padded_steps(audio, frames.STEP_SAMPLES)
    heard = np.concatenate([decoder.decode(packet) for step in steps for packet in encoder.encode(step)])
    return soxr.resample(heard, frames.RATE_HZ, RATE_HZ)

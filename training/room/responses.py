"""Made-up rooms, and what is measured on any room's impulse response."""

import numpy as np
import scipy.signal

from training.material.augment import RATE_HZ

_CROSSOVERS_HZ = (0, 250, 800, 2000, 4500, 8001)
_MIDDLE = scipy.signal.butter(3, (354, 2828), "bandpass", fs=RATE_HZ, output="sos")


def reverberation_time_s(response: np.ndarray) -> float:
    """T20 of the 0.5 to 2 kHz octaves by Schroeder's integral, from 10 ms after the direct sound."""
    tail = scipy.signal.sosfilt(_MIDDLE, response)[np.abs(response).argmax() + RATE_HZ // 100 :] ** 2
    # A measured response ends in noise, which would bend the curve.
    smooth = scipy.signal.fftconvolve(tail, np.ones(320) / 320, "same")
    floor = max(3 * tail[-len(tail) // 10 :].mean(), 1e-6 * smooth.max())
    tail = tail[: np.argmax(np.append(smooth[320:], 0) < floor) + 320]
    decay_db = 10 * np.log10(np.cumsum(tail[::-1])[::-1] / tail.sum() + 1e-12)
    fitted = np.flatnonzero((decay_db < -5) & (decay_db > -25))
    return float(-60 / np.polyfit(fitted / RATE_HZ, decay_db[fitted], 1)[0])


def made_up_tails(rng: np.random.Generator, count: int = 2) -> list[np.ndarray]:
    """The reverberation at `count` places in one room, without the direct sound, each of unit energy."""
    rt60_s = np.exp(rng.uniform(np.log(0.1), np.log(2.2))) if rng.random() < 0.5 else rng.uniform(0.15, 1.3)
    slopes = np.exp([rng.normal(0.05, 0.25), rng.normal(0, 0.08), 0, -rng.uniform(0, 0.3), -rng.uniform(0.1, 0.8)])
    times = np.arange(round(min(1.3 * rt60_s + 0.1, 2.5) * RATE_HZ)) / RATE_HZ
    hertz, tails = np.fft.rfftfreq(len(times), 1 / RATE_HZ), []
    for _ in range(count):
        # Reflections come singly at first, and ever more densely.
        density = np.clip((times / rng.uniform(0.01, 0.08)) ** 2, 0.01, 1)
        pulses = rng.normal(size=len(times)) * (rng.random(len(times)) < density) / np.sqrt(density)
        pulses *= (times > rng.uniform(0.001, 0.015)) * (1 + rng.uniform(0, 2) * np.exp(-times / 0.02))
        spectrum, tail = np.fft.rfft(pulses), 0
        for low_hz, high_hz, slope in zip(_CROSSOVERS_HZ, _CROSSOVERS_HZ[1:], slopes, strict=False):
            band = np.fft.irfft(spectrum * ((hertz >= low_hz) & (hertz < high_hz)), len(times))
            tail = tail + band * 10 ** (rng.normal(0, 0.1) - 3 * times / (rt60_s * slope))
        tails.append((tail / np.linalg.norm(tail)).astype(np.float32))
    return tails

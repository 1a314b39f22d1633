"""Makes studio speech sound like real microphones in real places."""

from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import soxr

RATE_HZ = 16_000


def _rms(audio: np.ndarray) -> float:
    return float(np.sqrt(np.mean(audio**2)) + 1e-9)


class Sounds:
    """Recordings without speech. Each folder is drawn equally often."""

    def __init__(self, folders: list[Path]) -> None:
        self._folders = [
            sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".ogg", ".flac")) for folder in folders
        ]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` samples from one folder, with short files set one after another."""
        paths = self._folders[rng.integers(len(self._folders))]
        pieces: list[np.ndarray] = []
        while (missing := count - sum(map(len, pieces))) > 0:
            with soundfile.SoundFile(paths[rng.integers(len(paths))]) as file:
                frames = missing * file.samplerate // RATE_HZ + 100
                file.seek(int(rng.integers(max(1, file.frames - frames))))
                audio = file.read(frames, dtype="float32", always_2d=True).mean(1)
                pieces.append(soxr.resample(audio, file.samplerate * rng.uniform(0.85, 1.15), RATE_HZ, "LQ"))
        return np.concatenate(pieces)[:count]


class StoredSounds(Sounds):
    """Draws from stretches that were decoded once, for recipes that draw tens of thousands of times."""

    def __init__(self, folders: list[Path], count: int = 500, seconds: int = 12) -> None:
        super().__init__(folders)
        rng = np.random.default_rng(0)
        self._stored = [Sounds.draw(self, seconds * RATE_HZ, rng) for _ in range(count)]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        sound = self._stored[rng.integers(len(self._stored))]
        return sound[rng.integers(len(sound) - count) :][:count]


def _filtered(audio: np.ndarray, corners_hz: list[float], gains_db: np.ndarray) -> np.ndarray:
    taps = scipy.signal.firwin2(65, corners_hz, 10 ** (gains_db / 20), fs=RATE_HZ)
    return scipy.signal.oaconvolve(audio, taps, "same")


def coloured(audio: np.ndarray, spread_db: float, rng: np.random.Generator) -> np.ndarray:
    return _filtered(audio, [0, 300, 800, 2000, 4000, 8000], rng.normal(0, spread_db, 6))


def reverberant(audio: np.ndarray, rt60_s: float, direct_db: float, rng: np.random.Generator) -> np.ndarray:
    times = np.arange(int(rt60_s * RATE_HZ)) / RATE_HZ
    tail = coloured(rng.normal(size=len(times)), 3, rng) * 10 ** (-3 * times / rt60_s) * (times > 0.003)
    response = tail / np.linalg.norm(tail) * 10 ** (-direct_db / 20)
    response[0] = 1
    return scipy.signal.oaconvolve(audio, response)[: len(audio)]


def hiss(count: int, rng: np.random.Generator) -> np.ndarray:
    return coloured(scipy.signal.lfilter([1], [1, -rng.uniform(0, 0.99)], rng.normal(size=count)), 5, rng)


def _at_some_level(audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (audio / _rms(audio) * 10 ** (rng.uniform(-55, -15) / 20)).astype(np.float32)


def degrade(speech: np.ndarray, sounds: Sounds, rng: np.random.Generator) -> np.ndarray:
    """The same words at the same times, through another room, background and microphone."""
    if rng.random() < 0.33:
        speech = reverberant(speech, rng.uniform(0.15, 0.9), rng.uniform(-5, 12), rng)
    if rng.random() < 0.45:
        noise = sounds.draw(len(speech), rng) if rng.random() < 0.7 else hiss(len(speech), rng)
        speech = speech + noise / _rms(noise) * _rms(speech) * 10 ** (-rng.uniform(5, 25) / 20)
    if rng.random() < 0.1:
        speech = _filtered(speech, [0, 150, 400, 3300, 3900, 8000], np.array([-40, -30, 0, 0, -60, -80]))
    elif rng.random() < 0.6:
        speech = coloured(speech, 4, rng)
    if rng.random() < 0.03:
        speech = np.clip(speech, *(np.array([-1, 1]) * _rms(speech) * rng.uniform(1, 3)))
    return _at_some_level(speech, rng)

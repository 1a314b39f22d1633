"""Makes studio speech sound like real microphones in real places."""

from pathlib import Path

import numpy as np
import scipy.linalg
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


def whispered(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Noise through each frame's linear predictor, with the lows and the vowels weakened."""
    size, order = 384, int(rng.integers(16, 25))
    window, output = scipy.signal.get_window("hann", size), np.zeros(len(speech))
    bright, noise = scipy.signal.lfilter([1, -rng.uniform(0.7, 0.98)], 1, speech), rng.normal(size=len(speech))
    for start in range(0, len(speech) - size, size // 3):
        frame = bright[start : start + size] * window
        lags = np.correlate(frame, frame, "full")[size - 1 : size + order] + np.eye(order + 1)[0] * 1e-9
        predictor = np.append(1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]))
        gain = np.sqrt(max(0, predictor @ lags))
        output[start : start + size] += scipy.signal.lfilter([gain], predictor, noise[start : start + size]) * window
    gains_db = np.array([-20, -8, 0, 0, 0, 0]) * rng.random() + np.array([12, 12, 6, 0, -6, -9]) * rng.random()
    return _filtered(output, [0, 300, 800, 2000, 4000, 8000], gains_db)


def degrade(speech: np.ndarray, sounds: Sounds, rng: np.random.Generator, others: Sounds | None = None) -> np.ndarray:
    """The same words at the same times, through another room, background and microphone. `others` make babble."""
    if others and rng.random() < 0.1:
        speech = whispered(speech, rng)
    if rng.random() < 0.33:
        speech = reverberant(speech, rng.uniform(0.15, 0.9), rng.uniform(-5, 12), rng)
    if rng.random() < 0.45:
        noise = sounds.draw(len(speech), rng) if rng.random() < 0.7 else hiss(len(speech), rng)
        if others and rng.random() < 0.45:
            babble = sum(others.draw(len(speech), rng) for _ in range(rng.integers(4, 9)))
            babble = reverberant(coloured(babble, 4, rng), rng.uniform(0.4, 1), -5, rng)
            noise = babble / _rms(babble) + rng.uniform(0, 0.7) * noise / _rms(noise)
        speech = speech + noise / _rms(noise) * _rms(speech) * 10 ** (-rng.uniform(5, 25) / 20)
    if rng.random() < 0.1:
        speech = _filtered(speech, [0, 150, 400, 3300, 3900, 8000], np.array([-40, -30, 0, 0, -60, -80]))
    elif rng.random() < 0.6:
        speech = coloured(speech, 4, rng)
    if rng.random() < 0.03:
        speech = np.clip(speech, *(np.array([-1, 1]) * _rms(speech) * rng.uniform(1, 3)))
    return _at_some_level(speech, rng)


def without_speech(count: int, sounds: Sounds, rng: np.random.Generator) -> np.ndarray:
    audio = sounds.draw(count, rng) if rng.random() < 0.93 else hiss(count, rng)
    if rng.random() < 0.3:
        audio = reverberant(audio, rng.uniform(0.15, 0.8), rng.uniform(0, 15), rng)
    floor = hiss(count, rng)
    audio = audio + floor / _rms(floor) * _rms(audio) * 10 ** (-rng.uniform(15, 80) / 20)
    return _at_some_level(coloured(audio, 4, rng), rng)

"""A user in a room, with noise and other people, and the truth about each such scene."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from training.material import augment
from training.material.augment import RATE_HZ
from training.material.talkers import excerpt
from training.room.responses import made_up_tails, reverberation_time_s
from voiceveil.dsp.acoustics import OCTAVES_HZ

SAMPLES = 2**17
PACE_SAMPLES = 640
_HERTZ = np.fft.rfftfreq(SAMPLES, 1 / RATE_HZ)


def octave_powers(audio: np.ndarray) -> np.ndarray:
    starts = (np.array(OCTAVES_HZ) / 2**0.5 * len(audio) / RATE_HZ).astype(int)
    return np.add.reduceat(np.abs(scipy.fft.rfft(audio)) ** 2, starts) * 2 / len(audio) ** 2 + 1e-20


def _paced_power(audio: np.ndarray) -> np.ndarray:
    return np.mean(audio[: len(audio) // PACE_SAMPLES * PACE_SAMPLES].reshape(-1, PACE_SAMPLES) ** 2, 1)


def active_share(dry: np.ndarray) -> float:
    """How much of the time is speech, counting gaps of up to 200 ms as speech."""
    power = _paced_power(dry)
    return float(np.mean(np.convolve(power > 0.003 * np.quantile(power, 0.97), np.ones(5), "same") > 0))


@dataclass(frozen=True)
class Scene:
    """`shares` is each 40 ms's part of direct speech, its reverberation, other people and noise."""

    audio: np.ndarray
    shares: np.ndarray
    rt60_s: float
    direct_db: float
    snrs_db: np.ndarray
    others: bool
    speaking: bool


class Stage:
    def __init__(self, talkers: dict[str, list[np.ndarray]], sounds: augment.Sounds, rng: np.random.Generator) -> None:
        self._talkers, self._sounds, self._rng = list(talkers.values()), sounds, rng
        self._rooms = [made_up_tails(rng) for _ in range(2500)]
        self._rt60s_s = [reverberation_time_s(np.append(9, room[0])) for room in self._rooms]

    def _speech(self, pausing: bool) -> np.ndarray:
        rng = self._rng
        audio = excerpt(self._talkers[rng.integers(len(self._talkers))], SAMPLES, rng)
        if pausing:
            # The pause goes where the reader paused, since a cut word would be a cue that no real speech has.
            lulls = np.argsort(np.convolve(_paced_power(audio), np.ones(3), "same"))[:12] * PACE_SAMPLES
            start, end = sorted(rng.choice(lulls, 2) + PACE_SAMPLES // 2)
            if end - start < 0.7 * SAMPLES:
                audio[start:end] = 0
        return np.roll(audio, rng.integers(SAMPLES)) if not pausing else audio

    def _response(self) -> np.ndarray:
        rng = self._rng
        return 10 ** (np.interp(_HERTZ, [0, 150, 400, 1000, 2500, 5000, 8000], rng.normal(0, 3, 7)) / 20)

    def _noise(self) -> np.ndarray:
        rng = self._rng
        noise = self._sounds.draw(SAMPLES, rng) if rng.random() < 0.8 else augment.hiss(SAMPLES, rng)
        second = self._sounds.draw(SAMPLES, rng) if rng.random() < 0.3 else augment.hiss(SAMPLES, rng)
        return _unit(_unit(noise) + _unit(second) * 10 ** rng.uniform(-2, 0)).astype(np.float32)

    def scene(self) -> Scene:
        rng, number = self._rng, self._rng.integers(len(self._rooms))
        near, far = (scipy.fft.rfft(tail, SAMPLES) for tail in self._rooms[number])
        microphone = self._response() / np.sqrt(1 + (rng.uniform(20, 200) / (_HERTZ + 1)) ** 4)
        if rng.random() < 0.12:
            microphone /= np.sqrt(1 + (_HERTZ / rng.choice([3600, 5000, 7000])) ** 60)

        def heard(sound: np.ndarray, path: np.ndarray) -> np.ndarray:
            return scipy.fft.irfft(scipy.fft.rfft(sound) * (path * microphone).astype(np.complex64))

        speaking, crowd = rng.random() < 0.88, rng.choice([0, 0, 0, 0, 1, 1, 2, rng.integers(4, 24)])
        direct_db = rng.uniform(-9, 12) if rng.random() < 0.65 else rng.uniform(12, 30)
        dry, mouth = self._speech(rng.random() < 0.5), self._response()
        direct, echo = heard(dry, mouth), heard(dry, mouth * near * 10 ** (-direct_db / 20))
        user_powers = octave_powers(direct + echo) / active_share(dry)
        noise = heard(self._noise(), self._response() * (1 + far * rng.choice([0, 0, 1, 3])))
        noise, others = noise / octave_powers(noise).sum() ** 0.5, np.zeros(SAMPLES, np.float32)
        snr_db = rng.uniform(-3, 42)
        if crowd:
            # Alone, a single talker can't be told from the user.
            crowd = crowd if speaking else rng.integers(5, 24)
            voices = sum(self._speech(crowd < 3) * 10 ** rng.uniform(-0.4, 0) for _ in range(crowd))
            lead_db = rng.uniform(-10, min(direct_db, 8) + 2)
            others = heard(voices, self._response() * (far + 10 ** (lead_db / 20)))
            others *= 10 ** (rng.uniform(-3 if crowd > 2 else 0, 25) / 20) / octave_powers(others).sum() ** 0.5
            snr_db = rng.uniform(-3 if crowd > 2 else 4, 32)
        background_powers = octave_powers(noise + others)
        gain = (background_powers.sum() / user_powers.sum()) ** 0.5 * 10 ** (snr_db / 20)
        parts = [direct * gain * speaking, echo * gain * speaking, others, noise]
        audio, powers = sum(parts), np.stack([_paced_power(np.diff(part, append=0)) for part in parts], 1) + 1e-12
        snrs_db = np.append(snr_db, 10 * np.log10(user_powers * gain**2 / background_powers))
        audio = (_unit(audio) * 10 ** rng.uniform(-2.5, -1)).astype(np.float32)
        shares = powers / powers.sum(1, keepdims=True)
        return Scene(audio, shares, self._rt60s_s[number], direct_db, snrs_db.clip(-20, 50), crowd > 0, speaking)


def _unit(audio: np.ndarray) -> np.ndarray:
    return audio / (audio.std() + 1e-9)

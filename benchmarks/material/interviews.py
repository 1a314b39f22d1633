"""Made-up interviews: real readers who share one room and one microphone, with short replies."""

import numpy as np
import scipy.signal

RATE_HZ, _FRAME = 16_000, 160
SHORT_S = 1.5


def _speech_only(audio: np.ndarray) -> np.ndarray:
    """Without its pauses of over 0.3 s, so that a turn of any length holds speech."""
    frames = audio[: len(audio) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return frames[np.convolve(frames.std(1) > 0.015, np.ones(30), "same") > 0].ravel()


def interview(talkers: list[np.ndarray], seconds: float, rng: np.random.Generator) -> tuple[np.ndarray, list[tuple]]:
    """The sound, and each turn's start, end and person. A third of the turns are replies of under SHORT_S."""
    talkers, used = [_speech_only(each) for each in talkers], [0] * len(talkers)
    tracks, turns, start_s, person = np.zeros((len(talkers), round(seconds * RATE_HZ))), [], 0.3, 0
    while start_s < seconds - 1:
        length_s = min(
            rng.uniform(0.5, SHORT_S) if rng.random() < 1 / 3 else rng.uniform(2, 9), seconds - start_s - 0.1
        )
        places = np.arange(round(length_s * RATE_HZ))
        tracks[person, round(start_s * RATE_HZ) + places] = talkers[person].take(used[person] + places, mode="wrap")
        turns.append((start_s, start_s + length_s, person))
        used[person] += len(places)
        start_s += length_s + rng.uniform(0.1, 0.7)
        person = (person + rng.integers(1, max(2, len(talkers)))) % len(talkers)
    times_s = np.arange(RATE_HZ // 2) / RATE_HZ
    decay, direct_db = 10 ** (-3 * times_s / rng.uniform(0.2, 0.5)) * (times_s > 0.004), rng.uniform(2, 12)
    mix = np.zeros(tracks.shape[1])
    for track in tracks:
        tail = rng.normal(size=len(decay)) * decay
        response = np.append(1, tail / np.linalg.norm(tail) * 10 ** (-direct_db / 20))
        mix += scipy.signal.oaconvolve(track, response)[: len(mix)]
    noise = scipy.signal.lfilter([1], [1, -0.9], rng.normal(size=len(mix)))
    return (mix + noise / noise.std() * mix.std() * 10 ** (-rng.uniform(18, 30) / 20)).astype(np.float32), turns

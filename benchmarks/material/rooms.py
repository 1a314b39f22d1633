"""Rooms and backgrounds that no model was trained on."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyroomacoustics
import scipy.io
import scipy.signal
import soxr

from benchmarks.material.corpus import RATE_HZ, load_clips
from training.room.responses import reverberation_time_s


@dataclass(frozen=True)
class Response:
    """`series` is shared by the responses of one room and microphone that differ only in distance."""

    samples: np.ndarray
    room: str
    rt60_s: float
    series: str | None = None
    distance_m: float | None = None


def load_aachen(folder: Path) -> list[Response]:
    """The Aachen Impulse Response database 1.4, each response starting at its direct sound."""
    responses = []
    for path in sorted(folder.glob("air_*.mat")):
        stored = scipy.io.loadmat(path, simplify_cells=True)
        info, samples = stored["air_info"], soxr.resample(stored["h_air"], stored["air_info"]["fs"], RATE_HZ)
        samples = samples[max(0, np.argmax(np.abs(samples) > np.abs(samples).max() / 3) - 16) :]
        room = f"{'phone ' * ('phone' in path.name)}{info['room']}"
        in_line = "binaural" in path.name and info["room"] in ("booth", "office", "meeting", "lecture")
        place = (path.stem[:-2], info["distance"] / 100) if in_line else ()
        responses.append(Response(samples / np.linalg.norm(samples), room, reverberation_time_s(samples), *place))
    if not responses:
        raise SystemExit(f"{folder} has no air_*.mat files. Name the folder AIR_1_4.")
    return responses


def simulated_room(distances_m: list[float], rng: np.random.Generator) -> list[np.ndarray]:
    """The responses at these distances from one talker, by image sources and ray tracing, at their true levels."""
    size = np.array([max(distances_m) + rng.uniform(2, 6), rng.uniform(3.5, 9), rng.uniform(2.5, 4)])
    absorption = pyroomacoustics.inverse_sabine(rng.uniform(0.3, 1.0), size)[0]
    room = pyroomacoustics.ShoeBox(
        size, fs=RATE_HZ, materials=pyroomacoustics.Material(absorption, 0.2), max_order=3, ray_tracing=True
    )
    room.set_ray_tracing(n_rays=4000)
    talker = np.array([0.9, rng.uniform(1, size[1] - 1), 1.3])
    room.add_source(talker)
    room.add_microphone_array(np.array([talker + np.array([distance_m, 0, 0]) for distance_m in distances_m]).T)
    room.compute_rir()
    return [each[0] for each in room.rir]


def through(audio: np.ndarray, response: np.ndarray) -> np.ndarray:
    return scipy.signal.oaconvolve(audio, response)[: len(audio)].astype(np.float32)


class Voices:
    """Running speech by each of a corpus's speakers."""

    def __init__(self, folder: Path, per_speaker: int = 8, one_chapter: bool = False) -> None:
        self.by_speaker: dict[str, list[np.ndarray]] = {}
        clips = load_clips(folder, per_speaker)
        if one_chapter:  # as in an interview, where each person is recorded on one occasion
            sizes = Counter(clip.name.rpartition("-")[0] for clip in clips)
            longest = {name.split("-")[0]: name for name in sorted(sizes, key=sizes.get)}.values()
            clips = [clip for clip in clips if clip.name.rpartition("-")[0] in longest]
        for clip in clips:
            self.by_speaker.setdefault(clip.speaker, []).append(0.05 * clip.audio / clip.audio.std())

    def draw(self, people: int, seconds: float, rng: np.random.Generator) -> list[np.ndarray]:
        utterances = (self.by_speaker[name] for name in rng.choice(list(self.by_speaker), people, replace=False))
        shuffled = (np.concatenate([each[index] for index in rng.permutation(len(each))]) for each in utterances)
        return [np.resize(each, round(seconds * RATE_HZ)) for each in shuffled]

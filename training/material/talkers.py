"""Speech by speaker, for the networks that need no transcript."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

from training.material.augment import RATE_HZ
from training.material.corpus import HELD_OUT


def _recordings(folder: Path) -> Iterable[tuple[str, Path]]:
    """LibriSpeech names a file for its speaker. speechocean762's `train` or `test` lists its files in wav.scp."""
    if (folder / "wav.scp").exists():
        paths = (folder.parent / line.split()[1] for line in (folder / "wav.scp").read_text().splitlines())
        return ((path.parent.name, path) for path in paths)
    return ((path.name.split("-")[0], path) for path in sorted(folder.rglob("[0-9]*.flac")))


def _without_long_pauses(audio: np.ndarray) -> np.ndarray:
    frames = audio[: len(audio) // 800 * 800].reshape(-1, 800)
    loud = frames.std(1) > 0.06 * np.quantile(frames.std(1), 0.9)
    return frames[np.convolve(loud, np.ones(5), "same") > 0].ravel()


def load_talkers(folders: Iterable[Path], most_s: float, keep_pauses: bool) -> dict[str, list[np.ndarray]]:
    """Each speaker's utterances, at one level, drawn from all of their chapters."""
    paths: dict[str, list[Path]] = {}
    for folder in folders:
        for speaker, path in _recordings(folder):
            if set(HELD_OUT) & set(path.resolve().parts):
                raise SystemExit(f"{path} is held out from training. Name the other parts one by one.")
            paths.setdefault(speaker, []).append(path)
    talkers = {}
    for speaker, files in paths.items():
        utterances = talkers[speaker] = []
        for index in np.random.default_rng(0).permutation(len(files)):
            audio = soundfile.read(files[index], dtype="float32")[0]
            audio = audio if keep_pauses else _without_long_pauses(audio)
            utterances.append(0.05 * audio / audio.std())
            if sum(map(len, utterances)) > most_s * RATE_HZ:
                break
    return talkers


def excerpt(utterances: list[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` samples from anywhere in a speaker's utterances."""
    first = utterances[rng.integers(len(utterances))]
    pieces = [first[rng.integers(max(len(first) - count, len(first) // 3)) :]]
    while sum(map(len, pieces)) < count:
        pieces.append(utterances[rng.integers(len(utterances))])
    return np.concatenate(pieces)[:count]

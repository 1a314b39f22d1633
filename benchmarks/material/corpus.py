"""The speech that the benchmarks run on: a part of LibriSpeech, such as dev-clean."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from training.material.corpus import read_corpus

RATE_HZ = 16_000


@dataclass(frozen=True)
class Clip:
    name: str
    speaker: str
    sex: str
    text: str
    audio: np.ndarray


def load_clips(folder: Path, per_speaker: int = 8) -> list[Clip]:
    """Utterances of 3 to 10 s, spread evenly over each speaker's chapters."""
    table = folder.resolve().parent / "SPEAKERS.TXT"
    if not table.exists():
        raise SystemExit(f"{table} is missing. Name a part of LibriSpeech, such as LibriSpeech/dev-clean.")
    clips = []
    for speaker, group in itertools.groupby(read_corpus([folder]), lambda utterance: utterance.speaker):
        fitting = [utterance for utterance in group if 3 <= soundfile.info(utterance.path).duration <= 10]
        for index in np.linspace(0, len(fitting) - 1, min(per_speaker, len(fitting))).astype(int):
            audio = soundfile.read(fitting[index].path, dtype="float32")[0]
            clips.append(Clip(fitting[index].name, speaker, fitting[index].sex, fitting[index].text, audio))
    return clips


def load_speech(folder: Path, seconds: float) -> np.ndarray:
    """One utterance of each speaker in turn, repeated to the length asked for."""
    return np.resize(np.concatenate([clip.audio for clip in load_clips(folder, 1)]), round(seconds * RATE_HZ))

"""Stretches of one minute that stand for calls. A speaker's two sides come from different chapters, and so days."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.material.corpus import RATE_HZ
from training.material.corpus import Utterance, read_corpus

CALL_S, _CALLS_A_SIDE = 60, 2


@dataclass(frozen=True)
class Call:
    speaker: str
    sex: str
    side: int
    audio: np.ndarray


def _minutes(utterances: list[Utterance]) -> Iterator[np.ndarray]:
    audio = np.zeros(0, np.float32)
    for utterance in utterances:
        audio = np.append(audio, soundfile.read(utterance.path, dtype="float32")[0])
        if len(audio) >= CALL_S * RATE_HZ:
            yield audio[: CALL_S * RATE_HZ]
            audio = audio[:0]


def load_calls(folder: Path) -> Iterator[Call]:
    for speaker, group in itertools.groupby(read_corpus([folder]), lambda utterance: utterance.speaker):
        chapters = [list(each) for _, each in itertools.groupby(group, lambda utterance: utterance.path.parent)]
        for side in (0, 1):
            utterances = [utterance for chapter in chapters[side::2] for utterance in chapter]
            for audio in itertools.islice(_minutes(utterances), _CALLS_A_SIDE):
                yield Call(speaker, utterances[0].sex, side, audio)

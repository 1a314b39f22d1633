"""Fresh crops of speech and of other sounds, each degraded in its own way, for tuning the whole anonymizer."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
import torch
from torch import Tensor
from torch.utils.data import Dataset

from training import augment
from training.corpus import Utterance
from training.examples import UNKNOWN, targets_of
from training.voice import lagged
from voiceveil.dsp.frames import FRAMES_PER_STEP, STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner
from voiceveil.models.codes import SILENCE

STEPS = 128
_FRAMES, _FRAME_SAMPLES = STEPS * FRAMES_PER_STEP, 160
_SAMPLES = _FRAMES * _FRAME_SAMPLES
_SPEECH_PER_OTHER = 6
_SEXES = {"F": 0, "M": 1}


class Batch(NamedTuple):
    """`heard` and `targets` have the speech first, then the other sounds, then the readings.

    `parameters` are the readings'. The rest is of the speech alone.
    """

    heard: Tensor
    targets: Tensor
    parameters: Tensor
    clean: Tensor
    speakers: Tensor
    sexes: Tensor


@dataclass(frozen=True)
class Surroundings:
    sounds: augment.Sounds
    babble: augment.Sounds


class Crops(Dataset):
    """A batch for each step's number. Every second of the speech is drawn equally often."""

    def __init__(
        self, work: Path, utterances: list[Utterance], passages: list[np.ndarray], around: Surroundings, count: int
    ) -> None:
        self._labels, self._around, self._count = work / "labels", around, count
        self._readings = sorted((work / "readings").glob("*.npz"))
        labelled = [each for each in utterances if (self._labels / f"{each.name}.npy").exists()]
        self._said_by = defaultdict(list)
        for utterance in labelled:
            self._said_by[utterance.speaker].append(utterance)
        self._sources = [*labelled, *passages]
        lengths = np.array([*(soundfile.info(each.path).frames for each in labelled), *map(len, passages)])
        self._odds = lengths / lengths.sum()
        self._speakers = {name: number for number, name in enumerate(self._said_by)}
        kinds = np.array([f"{said[0].sex} {said[0].age is None}" for said in self._said_by.values()])
        # Which speakers share a sex and a data set.
        self.peers = torch.from_numpy(kinds[:, None] == kinds)

    def _read(self, utterance: Utterance, frames: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The audio and its labels, followed by more of the same speaker until there are `frames` of them."""
        audio, labels, said = [], [], self._said_by[utterance.speaker]
        while sum(map(len, labels)) < frames:
            labels.append(np.load(self._labels / f"{utterance.name}.npy"))
            audio.append(soundfile.read(utterance.path, len(labels[-1]) * _FRAME_SAMPLES, dtype="float32")[0])
            utterance = said[rng.integers(len(said))]
        return np.concatenate(audio), np.concatenate(labels)

    def _speech(self, source: Utterance | np.ndarray, rng: np.random.Generator) -> tuple:
        speed = rng.uniform(0.86, 1.17) if rng.random() < 0.8 else 1.0
        frames, labels, speaker, sex = int(_FRAMES * speed) + 2, None, UNKNOWN, UNKNOWN
        if isinstance(source, Utterance):
            audio, labels = self._read(source, frames, rng)
            speaker, sex = self._speakers[source.speaker], _SEXES.get(source.sex, UNKNOWN)
        else:
            audio = np.pad(source, (0, max(0, frames * _FRAME_SAMPLES - len(source))))
        last_start = len(audio) // _FRAME_SAMPLES - frames
        start = int(np.clip(rng.integers(len(audio)) // _FRAME_SAMPLES - frames // 2, 0, last_start))
        audio = audio[start * _FRAME_SAMPLES :][: frames * _FRAME_SAMPLES]
        clean = soxr.resample(audio, augment.RATE_HZ * speed, augment.RATE_HZ)[:_SAMPLES]
        targets = np.full(_FRAMES, UNKNOWN) if labels is None else targets_of(labels[start:], _FRAMES, speed)
        heard = augment.degrade(clean, self._around.sounds, rng, self._around.babble)
        return heard, targets, (clean / (clean.std() + 1e-6)).astype(np.float16), speaker, sex

    def _reading(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        audio, parameters = [], []
        while sum(map(len, parameters)) < _FRAMES:
            with np.load(self._readings[rng.integers(len(self._readings))]) as stored:
                parameters.append(stored["parameters"].astype(np.float32))
                audio.append(stored["audio"][: len(parameters[-1]) * _FRAME_SAMPLES].astype(np.float32))
        heard = augment.degrade(np.concatenate(audio)[:_SAMPLES], self._around.sounds, rng)
        return heard, lagged(np.concatenate(parameters), _FRAMES)

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng(step)
        chosen = rng.choice(len(self._sources), self._count, p=self._odds)
        heard, targets, *facts = map(list, zip(*(self._speech(self._sources[n], rng) for n in chosen), strict=True))
        others = range(self._count // _SPEECH_PER_OTHER)
        read, parameters = zip(*(self._reading(rng) for _ in others), strict=True)
        heard += [*(augment.without_speech(_SAMPLES, self._around.sounds, rng) for _ in others), *read]
        targets += [np.full(_FRAMES, target) for target in (SILENCE, UNKNOWN) for _ in others]
        heard = [conditioner(augment.RATE_HZ).process(audio)[: STEPS * STEP_SAMPLES] for audio in heard]
        return Batch(
            *map(torch.from_numpy, (np.array(heard, np.float16), *map(np.array, (targets, parameters, *facts))))
        )

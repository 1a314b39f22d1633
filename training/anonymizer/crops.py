"""Draws crops from the stored examples, in pairs from one talker."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from training.anonymizer.examples import Labels
from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.models.encoder import LOOKAHEAD_FRAMES

FRAMES = 256
UNKNOWN_SEX = -1
_SEXES = {"F": 0, "M": 1, "": UNKNOWN_SEX}
_MARGIN_FRAMES = LOOKAHEAD_FRAMES + FRAMES_PER_STEP


class Source(NamedTuple):
    """A talker or a sound within a shard. A group is one folder, and so one language."""

    shard: dict
    start: int
    frames: int
    group: int
    sex: int
    is_one_person: bool


class Crops(NamedTuple):
    """The `features` run LOOKAHEAD_FRAMES ahead of the rest. `is_pair` marks two rows of one person that lie apart."""

    features: Tensor
    audio: Tensor
    labels: Labels
    group: Tensor
    sex: Tensor
    is_pair: Tensor


class Examples:
    """All speech, or all other sounds."""

    def __init__(self, work: Path, is_speech: bool) -> None:
        folders, self._sources = sorted((work / "examples").glob("*")), []
        for group, folder in enumerate(folders):
            for shard in (torch.load(path, mmap=True) for path in sorted(folder.glob("*.pt"))):
                start = 0
                for row in shard["sources"]:
                    if shard["has_speech"] == is_speech and row["frames"] > FRAMES + _MARGIN_FRAMES:
                        sex = _SEXES[row["sex"]]
                        self._sources.append(Source(shard, start, row["frames"], group, sex, row["is_one_person"]))
                    start += row["frames"]
        if not self._sources:
            raise SystemExit(f"{work} needs both speech and other sounds. Run training.anonymizer.examples first.")
        self.group_count = len(folders)
        # Many talkers teach more than many hours of one.
        self._odds = torch.tensor([source.frames for source in self._sources]) ** 0.8

    def draw(self, count: int) -> Crops:
        rows = []
        for number in self._odds.multinomial(count // 2, replacement=True):
            source = self._sources[number]
            offsets = torch.randint(source.frames - FRAMES - _MARGIN_FRAMES, (2,))
            is_pair = (offsets.diff().abs()[0] > FRAMES) & source.is_one_person
            for step in (source.start + _MARGIN_FRAMES + offsets) // FRAMES_PER_STEP:
                features = source.shard["features"][step:][: FRAMES // FRAMES_PER_STEP]
                first = step * FRAMES_PER_STEP - LOOKAHEAD_FRAMES
                by_frame = (source.shard[name][first:][:FRAMES] for name in ("audio", *Labels._fields))
                rows.append((features, *by_frame, torch.tensor(source.group), torch.tensor(source.sex), is_pair))
        features, audio, states, shares, pitch, is_speech, *facts = map(torch.stack, zip(*rows, strict=True))
        labels = Labels(states.long(), shares.float(), pitch, is_speech)
        return Crops(features.float(), audio.flatten(1).float(), labels, *facts)

"""Cuts recordings into the excerpts that the attacks compare."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from voiceveil.app.audio.listening import read_blocks
from voiceveil.app.audit.material import Pair
from voiceveil.app.files.masks import covered, frame_count
from voiceveil.app.files.rows import Action
from voiceveil.dsp.filterbank import FRAMES_PER_S, HOP_SAMPLES, RATE_HZ, log_mel
from voiceveil.dsp.graph import Samples, silence
from voiceveil.models.speaker import SpeakerModel

EXCERPT_S = 10
_MOST_IN_ALL, _MOST_OF_A_SPEAKER = 4_000, 360
_SILENT_RMS = 1e-4
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Excerpts:
    """One row for each. A `place` is equal only for the same stretch of the same recording."""

    embeddings: Samples
    spectra: Samples
    speakers: NDArray[np.str_]
    sexes: NDArray[np.str_]
    names: NDArray[np.str_]
    places: NDArray[np.str_]
    durations_s: NDArray[np.float64]


def spread(items: list[_Item], most: int) -> list[_Item]:
    return [items[round(index)] for index in np.linspace(0, len(items) - 1, min(most, len(items)))]


def choose(pairs: list[Pair]) -> list[tuple[Pair, int]]:
    """The recordings to hear, and how many excerpts to take from each at most."""
    by_speaker = defaultdict(list)
    for pair in pairs:
        by_speaker[pair.speaker].append(pair)
    most = min(_MOST_OF_A_SPEAKER, _MOST_IN_ALL // len(by_speaker))
    return [(pair, math.ceil(most / len(own))) for own in by_speaker.values() for pair in spread(own, most)]


def _own_turns(blocks: Iterator[Samples], pair: Pair) -> Iterator[Samples]:
    """Joined together, without cuts and without the stretches in which someone else speaks too."""
    count, position = frame_count(pair.rows), 0
    others = [row for row in pair.rows if row.speaker != pair.label or row.action is not Action.KEEP]
    own = (covered(pair.rows, count, 1) & ~covered(others, count, 1))[:, 0]
    for block in blocks:
        yield block[own[((position + np.arange(len(block))) // HOP_SAMPLES).clip(max=count - 1)]]
        position += len(block)


def _pieces(path: Path, pair: Pair) -> Iterator[Samples]:
    waiting = silence(0)
    for block in _own_turns(read_blocks(path), pair) if pair.rows else read_blocks(path):
        waiting = np.concatenate([waiting, block])
        while len(waiting) > 1.5 * EXCERPT_S * RATE_HZ:
            piece, waiting = np.split(waiting, [EXCERPT_S * RATE_HZ])
            yield piece
    yield waiting


class Collector:
    def __init__(self, verifier: SpeakerModel) -> None:
        self._verifier = verifier
        self._rows: list[tuple[Samples, Samples, str, str, str, str, float]] = []
        self.silent: list[str] = []

    def hear(self, path: Path, pair: Pair, most: int) -> None:
        kept: list[tuple[int, Samples]] = []
        stride = 1
        for number, piece in enumerate(_pieces(path, pair)):
            if number % stride == 0 and len(piece) > RATE_HZ // 2 and piece.std() > _SILENT_RMS:
                kept.append((number, log_mel(piece)))
            if len(kept) > 2 * most:
                kept, stride = kept[::2], 2 * stride
        if not kept:
            self.silent.append(f"{pair.name}, one of its speakers" if pair.rows else pair.name)
        for number, bands in spread(kept, most):
            traits = self._verifier.embed_bands(bands), np.append(bands.mean(0), bands.std(0))
            self._rows.append(
                (
                    *traits,
                    pair.speaker,
                    pair.sex,
                    pair.name,
                    f"{number} {pair.label} {pair.name}",
                    len(bands) / FRAMES_PER_S,
                )
            )

    def excerpts(self) -> Excerpts | None:
        return Excerpts(*map(np.array, zip(*self._rows, strict=True))) if self._rows else None

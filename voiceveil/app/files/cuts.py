"""Redaction where the timing is kept: which stretches go, and their removal."""

import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from voiceveil.dsp.graph import Samples
from voiceveil.dsp.tone import tone

if TYPE_CHECKING:
    from voiceveil.words.recognizer import Word

# Whisper's word times are off by this much now and then. It ends a long word, and above all a number, too early.
_BEFORE_S, _AFTER_S, _AFTER_LONG_S = 0.3, 0.25, 0.45
_LONG = ("number", "address", "organisation")


@dataclass(frozen=True, order=True)
class Cut:
    """A cut without a `kind` is of sound in which no words were found, and is silent."""

    start_s: float
    end_s: float
    kind: str = ""


def plan_cuts(understood: list[tuple[float, float]], words: Iterable["Word"]) -> list[Cut]:
    """What was not understood can't be checked for names, so only the `understood` spans pass."""
    cuts: list[Cut] = []
    for cut in sorted(
        Cut(max(0, w.start_s - _BEFORE_S), w.end_s + (_AFTER_LONG_S if w.kind in _LONG else _AFTER_S), w.kind)
        for w in words
        if w.kind
    ):
        if cuts and cut.start_s <= cuts[-1].end_s:
            cuts[-1] = replace(cuts[-1], end_s=max(cuts[-1].end_s, cut.end_s))
        else:
            cuts.append(cut)
    reached_s, gaps = 0.0, []
    for start_s, end_s in (*sorted(understood), (float("inf"), 0)):
        if start_s > reached_s + 1e-6:
            gaps.append(Cut(reached_s, start_s))
        reached_s = max(reached_s, end_s)
    return sorted(cuts + gaps)


def _overlaps(cuts: list[Cut], position: int, count: int, rate_hz: int) -> Iterator[tuple[Cut, int, int]]:
    """Each of the ordered, separate `cuts` that touches a block, and where in the block."""
    for index in range(bisect.bisect(cuts, position / rate_hz, key=lambda cut: cut.end_s), len(cuts)):
        start, end = (min(count, time_s * rate_hz - position) for time_s in (cuts[index].start_s, cuts[index].end_s))
        if start >= count:
            return
        yield cuts[index], round(start), round(end)


def apply_cuts(blocks: Iterable[Samples], cuts: list[Cut], rate_hz: int, with_tone: bool) -> Iterator[Samples]:
    position, groups = 0, [[cut for cut in cuts if bool(cut.kind) == named] for named in (False, True)]
    for block in blocks:
        block = block.copy()
        for group in groups:
            for cut, start, end in _overlaps(group, position, len(block), rate_hz):
                block[max(0, start) : end] = 0
                if cut.kind and with_tone:
                    sound = tone(round((cut.end_s - cut.start_s) * rate_hz), rate_hz)
                    sound = sound[max(0, -start) : end - start]
                    block[max(0, start) :][: len(sound)] = sound[:, None]
        position += len(block)
        yield block

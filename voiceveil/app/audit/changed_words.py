"""How many words differ between what a recognizer hears in the originals and in the results."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from voiceveil.app.audio.listening import read_start
from voiceveil.app.audit.material import Pair
from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.words.phrases import phrases_of
from voiceveil.words.scribe import Scribe, text_of

MOST_RECORDINGS = 40
_HEARD_S = 600


def edits(before: list[str], after: list[str], cut_short: bool) -> tuple[int, int]:
    """The edit distance, and the number of words of `before` that it covers. Where both were cut short, either may
    go on past the other's end.
    """
    steps, words = np.arange(len(after) + 1), np.array(after, str)
    row, ends = steps, [len(after)]
    for number, word in enumerate(before, 1):
        row = np.append(number, np.minimum(row[1:] + 1, row[:-1] + (words != word)))
        row = np.minimum.accumulate(row - steps) + steps
        ends.append(int(row[-1]))
    if not cut_short:
        return ends[-1], len(before)
    options = [(int(row[len(before) // 2 :].min(initial=row[-1])), len(before))]
    options += [(ends[count], count) for count in range(max(1, len(before) * 2 // 3), len(before))]
    return min(options, key=lambda option: option[0] / max(1, option[1]))


def count_changes(pairs: Iterable[Pair], count: int, scribe: Scribe) -> tuple[int, int]:
    """The words changed, and the words compared, in the start of each of `count` recordings."""
    most_s = _HEARD_S / count

    def hear(path: Path) -> tuple[list[str], bool]:
        audio = read_start(path, most_s)
        text = " ".join(text_of(scribe.hear_closely(phrase)) for phrase in phrases_of([audio]))
        return re.findall(r"\w+(?:'\w+)?", text.casefold()), len(audio) >= round(most_s * RATE_HZ)

    changed = compared = 0
    for pair in pairs:
        (before, cut), (after, also_cut) = hear(pair.original), hear(pair.processed)
        distance, covered = edits(before, after, cut or also_cut)
        changed, compared = changed + distance, compared + covered
    return changed, compared

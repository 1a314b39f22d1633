"""Listens to the results for what redaction should have taken."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voiceveil.app.audio.listening import read_blocks
from voiceveil.app.audit.material import Pair
from voiceveil.app.files.rows import Action, bare
from voiceveil.words.phrases import phrases_of
from voiceveil.words.scribe import Scribe
from voiceveil.words.terms import Terms


@dataclass(frozen=True)
class Leftover:
    """It holds no word, since the report is passed on. `is_known` if the sheet cuts these words, or they are a term."""

    recording: str
    time_s: float
    kind: str
    is_known: bool


def find_leftovers(pairs: Iterable[Pair], scribe: Scribe, language: str) -> Iterator[Leftover]:
    assert scribe.redactor
    for pair in pairs:
        heard = [word for phrase in phrases_of(read_blocks(pair.processed)) for word in scribe.hear_closely(phrase)]
        words = scribe.redactor.label(heard)
        kinds = [(word.kind, word.kind == "term") for word in words]
        cuts = [row for row in pair.rows if row.action is Action.CUT]
        # Half a name is as telling as the whole.
        parts = [part for row in cuts for part in row.text.split() if part[0].isupper() and len(bare(part)) > 3]
        for start, end in Terms([*(row.text for row in cuts), *parts], language).find([word.text for word in words]):
            kinds[start:end] = [(words[start].kind or "cut", True)] * (end - start)
        for (kind, is_known), run in itertools.groupby(zip(kinds, words, strict=True), lambda each: each[0]):
            if kind:
                yield Leftover(pair.name, round(next(run)[1].start_s, 1), kind, is_known)

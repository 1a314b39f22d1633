"""Turns a recording into rows: its sentences with their speakers, its cuts, and the speech that was not understood."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from voiceveil.app.files.masks import frames_of, gated
from voiceveil.app.files.pseudonyms import numbered
from voiceveil.app.files.rows import Action, Row, in_order, speaker_name
from voiceveil.app.files.source import Source
from voiceveil.app.files.transcript import ends_sentence
from voiceveil.dsp.downmix import Downmix
from voiceveil.dsp.graph import Samples
from voiceveil.filter import to_mono
from voiceveil.models.diarizer import Turns
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import phrases_of
from voiceveil.words.recognizer import Word
from voiceveil.words.scribe import Scribe, text_of
from voiceveil.words.skipped import Stretch, skipped

_LONGEST_PAUSE_S, _MOST_WORDS = 1.5, 60
# How far past its words a kept row reaches, and how far a cut reaches into the pause before and after it.
_KEPT_MARGIN_S, _PAUSE_BEFORE_S, _PAUSE_AFTER_S = 0.3, 0.2, 0.3
_WITH_NUMBERS = ("number", "address")


@dataclass
class Hearing:
    """What was heard on one channel, or in the mix."""

    words: list[Word] = field(default_factory=list)
    skipped: list[Stretch] = field(default_factory=list)


def _rounded(word: Word) -> Word:
    """To what the sheet holds, so that it renders the same result."""
    return Word(word.text.replace(" ", ""), round(word.start_s, 3), round(word.end_s, 3))


class Transcriber:
    """One serves all of a batch's threads."""

    def __init__(self, choices: WordsChoices, threads: int = 1) -> None:
        self._language, self._scribe = choices.language, Scribe(choices, threads)

    def find_rows(self, source: Source, turns: Turns | None) -> tuple[list[Row], dict[str, int]]:
        """Also gives how often each of the user's terms was heard."""
        redactor, rows, downmix = self._scribe.redactor, list[Row](), Downmix()
        if turns and turns.by_channel:
            hearings = [self._hear(_channel(source, number, turns)) for number in range(source.channels)]
            for number, hearing in enumerate(hearings):
                rows += [replace(row, channel=number) for row in self._rows(hearing, turns, number)]
        else:
            hearings = [self._hear(to_mono(source.blocks(), source.rate_hz, downmix))]
            rows = self._rows(hearings[0], turns, 0)
            # A recognizer follows only one of two people who talk at once, so each channel is also heard alone.
            apart = downmix.distinct_channels() if redactor else []
            for number in apart if len(apart) > 1 else ():
                rows += _further_cuts(rows, self._rows(self._hear(_channel(source, number, None)), turns, 0))
        counts = Counter[str]()
        if redactor:
            for hearing in hearings:
                counts.update(redactor.terms.count([word.text for word in hearing.words]))
        rows = [replace(row, end_s=min(row.end_s, round(source.duration_s + 0.005, 2))) for row in in_order(rows)]
        return numbered([row for row in rows if row.start_s < row.end_s], self._language), dict(counts)

    def _hear(self, mono: Iterable[Samples]) -> Hearing:
        hearing = Hearing()
        for phrase in phrases_of(mono):
            words = self._scribe.hear_closely(phrase)
            hearing.words += words
            hearing.skipped += skipped(phrase, words)
        if self._scribe.redactor:
            hearing.words = self._scribe.redactor.label(hearing.words)
        return hearing

    def _rows(self, hearing: Hearing, turns: Turns | None, channel: int) -> list[Row]:
        words, rows = hearing.words, []

        def speaker_of(start_s: float, end_s: float) -> str:
            return speaker_name(_speaker(turns, channel, frames_of(start_s, end_s + 0.01)) if turns else 0)

        names = [speaker_of(word.start_s, word.end_s) for word in words]
        for first, last in _groups(hearing, names):
            group = words[first:last]
            before_s = words[first - 1].end_s if first else -_LONGEST_PAUSE_S
            after_s = words[last].start_s if last < len(words) else np.inf
            row = self._cut(group, before_s, after_s) if group[0].kind else _kept(group, before_s, after_s)
            rows.append(replace(row, speaker=names[first]))
        action = Action.SILENCE if self._scribe.redactor else Action.KEEP
        for start_s, end_s in hearing.skipped:
            span = _rounded(Word("", start_s, end_s))
            rows.append(Row(span.start_s, span.end_s, speaker_of(start_s, end_s), "", action, heard=(span,)))
        return rows

    def _cut(self, words: list[Word], before_s: float, after_s: float) -> Row:
        """A pause beside a name costs nothing to cut, and a recognizer often puts a name's edge into it."""
        margins, kind = self._scribe.recognizer.margins, words[0].kind or ""
        start_s = max(words[0].start_s - _PAUSE_BEFORE_S, min(words[0].start_s, before_s)) - margins.before_s
        end_s = min(words[-1].end_s + _PAUSE_AFTER_S, max(words[-1].end_s, after_s))
        end_s += margins.after_number_s if kind in _WITH_NUMBERS else margins.after_s
        words[0] = replace(words[0], start_s=max(0, start_s))
        words[-1] = replace(words[-1], end_s=end_s)
        heard = tuple(map(_rounded, words))
        return Row(heard[0].start_s, heard[-1].end_s, "", text_of(list(heard)), Action.CUT, kind, heard=heard)


def _speaker(turns: Turns, channel: int, frames: slice) -> int:
    """By the speech in these frames, since a word's time may take in the pause beside it."""
    speakers, speaking = turns.speakers[frames, channel], turns.speaking[frames]
    return int(np.bincount(speakers, speaking + 1e-3).argmax() if len(speaking) else turns.speakers[-1, channel])


def _channel(source: Source, number: int, turns: Turns | None) -> Iterable[Samples]:
    blocks: Iterable[Samples] = (block[:, number : number + 1] for block in source.blocks())
    if turns:
        blocks = gated(blocks, turns.open[:, number : number + 1], source.rate_hz)
    return to_mono(blocks, source.rate_hz)


def _groups(hearing: Hearing, speakers: list[str]) -> list[tuple[int, int]]:
    """The first word of each row, and the first after it."""
    words, starts = hearing.words, [0]
    skips_s = [start_s for start_s, _ in hearing.skipped]
    for number, (before, word) in enumerate(itertools.pairwise(words), 1):
        if (
            word.kind != before.kind
            or ends_sentence(before.text)
            or (word.kind not in (None, *_WITH_NUMBERS) and before.text.endswith(","))
            or (not word.kind and speakers[number] != speakers[number - 1])
            or word.start_s - before.end_s > _LONGEST_PAUSE_S
            or bisect.bisect_left(skips_s, before.end_s) != bisect.bisect_left(skips_s, word.start_s)
            or number - starts[-1] >= _MOST_WORDS
        ):
            starts.append(number)
    return list(zip(starts, [*starts[1:], len(words)], strict=True)) if words else []


def _kept(words: list[Word], before_s: float, after_s: float) -> Row:
    start_s = max(0, words[0].start_s - min(_KEPT_MARGIN_S, max(0, words[0].start_s - before_s) / 2))
    end_s = words[-1].end_s + min(_KEPT_MARGIN_S, max(0, after_s - words[-1].end_s) / 2)
    heard = tuple(map(_rounded, words))
    return Row(round(start_s, 3), round(max(end_s, start_s + 0.01), 3), "", text_of(list(heard)), heard=heard)


def _further_cuts(rows: list[Row], of_a_channel: list[Row]) -> list[Row]:
    """Those that are not made yet. They have no `heard`, so the mix's words under them go at every level."""
    made = [(row.start_s - 0.1, row.end_s + 0.1) for row in rows if row.action is Action.CUT]
    return [
        replace(row, heard=())
        for row in of_a_channel
        if row.action is Action.CUT
        and not any(start_s <= row.start_s and row.end_s <= end_s for start_s, end_s in made)
    ]

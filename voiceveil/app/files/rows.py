"""What is said in a recording, by whom, and what becomes of it. A result is rendered from these rows alone."""

import difflib
import enum
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from voiceveil.errors import UserError
from voiceveil.words.recognizer import Word

UNLABELLED = "cut"
_BRACKET_MARGIN_S = 0.2
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_LABEL = re.compile(r"(name|place|organisation|number|address|term)( \d+)?")


class Action(enum.StrEnum):
    """Where rows overlap, a cut wins over silence, and silence over what is kept."""

    KEEP = "keep"
    CUT = "cut"
    SILENCE = "silence"


@dataclass(frozen=True)
class Row:
    """`label` stands for a cut in the transcript. `channel` counts from 0, and is None for all channels.

    `heard` has the recognizer's words with their times, and stays when the text is corrected. In a row that was found
    as a cut or as silence, they span the whole row as it was found.
    """

    start_s: float
    end_s: float
    speaker: str = ""
    text: str = ""
    action: Action = Action.KEEP
    label: str = ""
    channel: int | None = None
    heard: tuple[Word, ...] = ()


def speaker_name(number: int) -> str:
    return f"Speaker {number + 1}"


def speaker_key(name: str) -> str:
    """Equal for all ways to type one speaker, as in "Speaker 2", "speaker2" and "2"."""
    return re.sub(r"^speaker ?(?=\d)", "", " ".join(name.casefold().split()))


def speakers_of(rows: Iterable[Row]) -> list[str]:
    """In the order in which they first speak."""
    return list(dict.fromkeys(row.speaker for row in in_order(rows) if row.action is Action.KEEP))


def in_order(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row.start_s + row.end_s)


def bare(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def _spread(texts: list[str], start_s: float, end_s: float) -> list[Word]:
    """Their times are guessed from their lengths, so their sureness is 0."""
    letters = [0, *itertools.accumulate(len(text) + 1 for text in texts)]
    edges_s = [start_s + max(0, end_s - start_s) * count / max(1, letters[-1]) for count in letters]
    return [Word(text, *span, None, 0) for text, span in zip(texts, itertools.pairwise(edges_s), strict=True)]


def timed_words(row: Row) -> list[Word]:
    """The words of the row's text. Corrected ones share the time of those that they replace."""
    texts, heard, words = row.text.split(), row.heard, list[Word]()
    matcher = difflib.SequenceMatcher(None, [bare(word.text) for word in heard], list(map(bare, texts)), False)
    for change, first, last, start, end in matcher.get_opcodes():
        if change == "equal":
            words += [Word(t, w.start_s, w.end_s) for t, w in zip(texts[start:end], heard[first:last], strict=True)]
        elif change == "replace":
            words += _spread(texts[start:end], heard[first].start_s, heard[last - 1].end_s)
        elif change == "insert":
            from_s = heard[first - 1].end_s if first else row.start_s
            words += _spread(texts[start:end], from_s, heard[first].start_s if first < len(heard) else row.end_s)
    return words


def check_brackets(row: Row) -> None:
    if row.action is not Action.KEEP or not re.search(r"[\[\]]", row.text):
        return
    if re.search(r"[\[\]]", _BRACKETS.sub("", row.text)):
        raise UserError("the text has a square bracket without its partner. Put [ and ] around the words to cut")
    if not row.heard:
        raise UserError("the times of the words in square brackets are not known. Add a row for the cut")


def _bracket_cuts(row: Row) -> list[Row]:
    words, cuts = timed_words(row), []
    for found in _BRACKETS.finditer(row.text):
        first, last = len(f"{row.text[: found.start()]}[".split()) - 1, len(row.text[: found.end()].split())
        # A guessed time is not exact enough for a cut, so the cut reaches to the words that were not corrected.
        while first and not words[first].sureness and not words[first - 1].sureness:
            first -= 1
        while last < len(words) and not words[last - 1].sureness and not words[last].sureness:
            last += 1
        start_s, end_s = max(0, words[first].start_s - _BRACKET_MARGIN_S), words[last - 1].end_s + _BRACKET_MARGIN_S
        text, label = " ".join(word.text for word in words[first:last]), found[1] if _LABEL.fullmatch(found[1]) else ""
        cuts.append(Row(start_s, end_s, row.speaker, text, Action.CUT, label, row.channel, (Word("", start_s, end_s),)))
    return cuts


def completed(rows: list[Row]) -> list[Row]:
    """With a cut for the words in square brackets, and a label for each cut."""
    rows = rows + [cut for row in rows if row.action is Action.KEEP for cut in _bracket_cuts(row)]
    labels = {bare(row.text): row.label for row in rows if row.label and bare(row.text)}
    return in_order(
        replace(row, label=row.label or labels.get(bare(row.text), UNLABELLED)) if row.action is Action.CUT else row
        for row in rows
    )

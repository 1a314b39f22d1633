"""The text of a result: plain, or as SRT or WebVTT subtitles."""

import html
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from voiceveil.app.files.rows import Action, Row, bare, timed_words
from voiceveil.words.recognizer import Word

KINDS = ("txt", "srt", "vtt")
_LONGEST_LINE, _LONGEST_PAUSE_S = 84, 0.8
_GUESS_S = 0.3  # how far off the guessed time of a typed word may be
_ABBREVIATION = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|St|Prof|Sr|Sra|Mme|[A-HJ-Z])\.$")


@dataclass(frozen=True)
class Line:
    text: str
    start_s: float
    end_s: float
    speaker: str = ""


def ends_sentence(text: str) -> bool:
    return text.endswith((".", "?", "!")) and not _ABBREVIATION.search(text)


def _lies_under(word: Word, start_s: float, end_s: float, guess_s: float = 0) -> bool:
    if guess_s and not word.sureness:
        return word.start_s - guess_s < end_s and start_s < word.end_s + guess_s
    return min(word.end_s, end_s) - max(word.start_s, start_s) >= 0.45 * (word.end_s - word.start_s)


def _removed(words: list[Word], cut: Row, timing_kept: bool) -> set[int]:
    """The numbers of the words that a cut takes: those that it quotes, and those that lie under it."""
    quoted, texts = [bare(text) for text in cut.text.split()], [bare(word.text) for word in words]
    near = (n for n, word in enumerate(words) if not word.sureness or cut.start_s - 2 < word.start_s < cut.end_s + 0.5)
    removed = {n + step for n in near if texts[n : n + len(quoted)] == quoted for step in range(len(quoted))}
    guess_s = 0 if removed or cut.heard else _GUESS_S
    for number, word in enumerate(words):
        # Where only text crosses, the margins that a cut was found with take no word along.
        is_spared = not timing_kept and cut.heard and _lies_under(word, cut.heard[0].start_s, cut.heard[-1].end_s)
        if not is_spared and _lies_under(word, cut.start_s, cut.end_s, guess_s):
            removed.add(number)
    return removed


def _passing_words(rows: list[Row], timing_kept: bool) -> Iterator[tuple[Row, Word]]:
    """Of `completed` rows. A cut gives one word, its label in square brackets."""
    cuts = [row for row in rows if row.action is not Action.KEEP]
    starts_s, ends_s = np.array([cut.start_s for cut in cuts]), np.array([cut.end_s for cut in cuts])
    for row in rows:
        if row.action is Action.CUT:
            ending = "" if _ABBREVIATION.search(row.text) else "".join(re.findall(r"[.,?!]$", row.text))
            yield row, Word(f"[{row.label}]{ending}", row.start_s, row.end_s)
        elif row.action is Action.KEEP:
            words = [word for word in timed_words(row) if word.end_s >= row.start_s and word.start_s <= row.end_s]
            touching = np.flatnonzero((starts_s < row.end_s) & (ends_s > row.start_s))
            removed = set().union(*(_removed(words, cuts[number], timing_kept) for number in touching))
            yield from ((row, word) for number, word in enumerate(words) if number not in removed)


def lines_of(rows: list[Row], timing_kept: bool) -> list[Line]:
    """What is heard in the result, a sentence at most to a line. People with a channel each may talk at once."""
    # A cut that the user added belongs to the row that it lies in.
    kept = [row for row in rows if row.action is Action.KEEP]
    rows = [_placed(row, kept) if row.action is Action.CUT else row for row in rows]
    words = sorted(_passing_words(rows, timing_kept), key=lambda pair: pair[1].start_s + pair[1].end_s)
    lines: list[Line] = []
    latest: dict[int | None, int] = {}
    for row, word in words:
        line = lines[latest[row.channel]] if row.channel in latest else None
        if (
            line
            and line.speaker == row.speaker
            and not ends_sentence(line.text)
            and len(line.text + word.text) < _LONGEST_LINE
            and word.start_s - line.end_s <= _LONGEST_PAUSE_S
        ):
            lines[latest[row.channel]] = replace(line, text=f"{line.text} {word.text}", end_s=word.end_s)
        else:
            latest[row.channel] = len(lines)
            lines.append(Line(word.text, max(word.start_s, line.end_s if line else 0), word.end_s, row.speaker))
    return sorted(lines, key=lambda line: line.start_s)


def with_pseudonyms(lines: list[Line], rows: list[Row]) -> list[Line]:
    """A name that was cut must not come back as the name of its speaker."""
    cuts = [row for row in rows if row.action is Action.CUT]
    labels = {bare(text): row.label for row in reversed(cuts) for text in (row.text, *row.text.split()) if bare(text)}
    return [
        replace(line, speaker=f"[{label}]") if (label := labels.get(bare(line.speaker))) else line for line in lines
    ]


def _placed(cut: Row, kept: list[Row]) -> Row:
    if cut.speaker and (cut.heard or cut.channel is not None):
        return cut
    middle_s = (cut.start_s + cut.end_s) / 2
    candidates = [row for row in kept if row.speaker == cut.speaker] or kept
    nearest = min(candidates, key=lambda row: max(row.start_s - middle_s, middle_s - row.end_s), default=cut)
    return replace(cut, speaker=cut.speaker or nearest.speaker, channel=nearest.channel)


def clock(time_s: float) -> str:
    seconds, milliseconds = divmod(round(1000 * time_s), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"


def render(lines: list[Line], kind: str, with_speakers: bool) -> str:
    if kind == "txt" and with_speakers:
        turns = itertools.groupby(lines, lambda line: line.speaker)
        return "\n".join(f"{speaker}: {' '.join(line.text for line in turn)}\n" for speaker, turn in turns)
    if kind == "txt":
        return "".join(f"{line.text}\n" for line in lines)
    cues = ["WEBVTT\n\n"] if kind == "vtt" else []
    for number, line in enumerate(lines, 1):
        times = f"{clock(line.start_s)} --> {clock(max(line.end_s, line.start_s + 0.1))}"
        if kind == "vtt":
            voice = f"<v {html.escape(line.speaker, False)}>" if with_speakers else ""
            cues.append(f"{times}\n{voice}{html.escape(line.text, False)}\n\n")
        else:
            # SRT has no escapes, and players take angle brackets and braces for markup.
            text = f"{line.speaker}: {line.text}" if with_speakers else line.text
            cues.append(f"{number}\n{times.replace('.', ',')}\n{text.translate(str.maketrans('<>{}', '()()'))}\n\n")
    return "".join(cues)

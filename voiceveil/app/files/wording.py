"""The parts of a file job that need the words: speaking them again, redaction and the transcript."""

import bisect
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from voiceveil.app.files.cuts import Cut, plan_cuts
from voiceveil.app.files.transcript import Line, Notes, lines_of
from voiceveil.dsp.graph import Samples
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import phrases_of
from voiceveil.words.reader import Reader
from voiceveil.words.recognizer import Word
from voiceveil.words.scribe import Scribe, text_of

_NOT_UNDERSTOOD = "no words were recognized"


class Wording:
    """One serves all of a batch's threads. Without a `voice`, it reads nothing aloud."""

    def __init__(self, choices: WordsChoices, voice: str | None) -> None:
        self.redacts, self._scribe = choices.redact, Scribe(choices)
        self._reader = Reader(choices, voice) if voice else None

    def speak_again(self, mono: Iterable[Samples], rate_hz: int, channels: int, notes: Notes) -> Iterator[Samples]:
        """Cuts are noted with the input's times, and lines with the result's."""
        assert self._reader
        position = rate_hz // 4
        yield np.zeros((position, channels), np.float32)

        for phrase, words in self._scribe.transcribe(phrases_of(mono)):
            if not words:
                notes.cut(phrase.start_s, phrase.end_s, _NOT_UNDERSTOOD)
            for word in words:
                if word.kind:
                    notes.cut(word.start_s, word.end_s, word.kind)
            for sentence, audio in self._reader.read(text_of(words), rate_hz):
                notes.lines.append(Line(sentence, position / rate_hz, (position + len(audio)) / rate_hz))
                position += len(audio)
                yield np.repeat(audio[:, None], channels, 1)

    def find_cuts(self, mono: Iterable[Samples], channels: Iterable[Iterable[Samples]], notes: Notes) -> list[Cut]:
        """Each channel is also heard alone, since Whisper follows only one of two people who talk at once."""
        understood: list[tuple[float, float]] = []
        versions: list[list[Word]] = []
        for blocks in (mono, *(channels if self.redacts else ())):
            versions.append([])
            for phrase, words in self._scribe.transcribe(phrases_of(blocks)):
                versions[-1] += words
                if words:
                    understood.append((phrase.start_s, phrase.end_s))
                elif self.redacts and len(versions) == 1:
                    notes.cut(phrase.start_s, phrase.end_s, _NOT_UNDERSTOOD)
        cuts = plan_cuts(understood, (word for words in versions for word in words)) if self.redacts else []
        for cut in cuts:
            if cut.kind:
                notes.cut(cut.start_s, cut.end_s, cut.kind)
        notes.remarks.sort()
        notes.lines = list(
            lines_of(_also_redacted(versions[0], [w for words in versions[1:] for w in words if w.kind]))
        )
        return cuts


def _also_redacted(words: list[Word], elsewhere: list[Word]) -> list[Word]:
    """The transcript must not hold what was found only on one channel."""
    words, middles_s = list(words), [(word.start_s + word.end_s) / 2 for word in words]
    for found in elsewhere:
        for index in range(bisect.bisect(middles_s, found.start_s), bisect.bisect(middles_s, found.end_s)):
            words[index] = words[index] if words[index].kind else replace(words[index], text=f"[{found.kind}]")
    return words

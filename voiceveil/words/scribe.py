"""Phrases in, text out: all that crosses at the `words` level."""

from collections.abc import Iterable, Iterator

from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import Phrase
from voiceveil.words.recognizer import Recognizer, Word
from voiceveil.words.redaction import Redactor


class Scribe:
    """It keeps no state, so threads may share one."""

    def __init__(self, choices: WordsChoices, threads: int = 1) -> None:
        self._redactor = Redactor(choices, threads) if choices.redact else None
        self._recognizer = Recognizer(choices, threads)

    def write_down(self, phrase: Phrase, before: list[Word]) -> tuple[list[Word], list[Word]]:
        """The words that may pass, and what to give as `before` with the next phrase."""
        words = self._recognizer.recognize(phrase)
        return self._redactor.redact(words, before) if self._redactor and words else words, words

    def transcribe(self, phrases: Iterable[Phrase]) -> Iterator[tuple[Phrase, list[Word]]]:
        before: list[Word] = []
        for phrase in phrases:
            words, before = self.write_down(phrase, before)
            yield phrase, words


def text_of(words: list[Word]) -> str:
    return " ".join(word.text for word in words)

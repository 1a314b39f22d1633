"""Phrases in, text out: all that crosses at the `words` level."""

import json
from collections.abc import Iterable, Iterator

from voiceveil.errors import UserError
from voiceveil.words import skipped
from voiceveil.words.catalog import recognizer_files, recognizer_name
from voiceveil.words.choices import WordsChoices
from voiceveil.words.parakeet import ParakeetRecognizer
from voiceveil.words.phrases import Phrase
from voiceveil.words.recognizer import Recognizer, Word
from voiceveil.words.redaction import Redactor
from voiceveil.words.whisper import WhisperRecognizer

# A recognizer invents words for shorter pieces, and those would vouch for sound that nothing has checked.
_WORTH_A_SECOND_TRY_S, _NEARLY_ALL = 0.8, 0.8


def load_recognizer(choices: WordsChoices, threads: int = 1) -> Recognizer:
    match json.loads(recognizer_files(choices)[0].path().read_bytes()).get("model_type"):
        case "whisper":
            return WhisperRecognizer(choices, threads)
        case "parakeet_tdt":
            return ParakeetRecognizer(choices, threads)
    raise UserError(f"{recognizer_name(choices)} is neither a Whisper nor a Parakeet TDT model. Choose one of those.")


class Scribe:
    """It keeps no state, so threads may share one."""

    def __init__(self, choices: WordsChoices, threads: int = 1) -> None:
        self.redactor = Redactor(choices, threads) if choices.redact else None
        self.recognizer = load_recognizer(choices, threads)

    def write_down(self, phrase: Phrase, before: list[Word]) -> tuple[list[Word], list[Word]]:
        """The words that may pass, and what to give as `before` with the next phrase."""
        words = self.recognizer.recognize(phrase)
        return self.redactor.redact(words, before) if self.redactor and words else words, words

    def transcribe(self, phrases: Iterable[Phrase]) -> Iterator[tuple[Phrase, list[Word]]]:
        before: list[Word] = []
        for phrase in phrases:
            words, before = self.write_down(phrase, before)
            yield phrase, words

    def hear_closely(self, phrase: Phrase) -> list[Word]:
        """The words with no redaction. What the recognizer skipped is heard again, in ever shorter pieces.

        Parakeet often falls silent for the rest of a phrase when another person takes over.
        """
        words = self.recognizer.recognize(phrase)
        for gap in skipped.gaps(phrase, words):
            is_new = gap[1] - gap[0] < _NEARLY_ALL * phrase.duration_s
            for piece in [gap] if is_new else skipped.halves(phrase, gap):
                if skipped.spoken_s(phrase, piece) >= _WORTH_A_SECOND_TRY_S:
                    words = words + self.hear_closely(phrase.part(*piece))
        return sorted(words, key=lambda word: word.start_s)


def text_of(words: list[Word]) -> str:
    return " ".join(word.text for word in words)

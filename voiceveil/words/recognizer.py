"""What every recognizer gives."""

from dataclasses import dataclass
from typing import Protocol

from voiceveil.words.phrases import Phrase


@dataclass(frozen=True)
class Word:
    """`text` has its punctuation. A word that has a `kind` is to be redacted."""

    text: str
    start_s: float
    end_s: float
    kind: str | None = None
    sureness: float = 1


@dataclass(frozen=True)
class Margins:
    """How far a word's sound may reach past the times that a recognizer gives. Numbers are the least exact."""

    before_s: float
    after_s: float
    after_number_s: float


class Recognizer(Protocol):
    margins: Margins

    def recognize(self, phrase: Phrase) -> list[Word]: ...

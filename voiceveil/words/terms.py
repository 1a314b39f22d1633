"""The user's own list of words to redact."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from voiceveil.errors import UserError
from voiceveil.words.patterns import Span
from voiceveil.words.spelling import plain, sound_of

LARGEST_BYTES = 65_536
_LIST_MARK = re.compile(r"^\s*(?:\W+\s|\(?(?:\d{1,3}|[a-z]|[ivx]{1,4})\)|\d{1,3}[.:,;\t](?!\d)|[a-z]\.\s|\[.?\])+")
# A list may give a note or a heading on either side of these. Nothing tells which side is the term, so both are.
_SEPARATOR = re.compile(
    r"[,;\t|()\[\]{}=/#\N{EM DASH}\N{EN DASH}\N{BULLET}\N{RIGHTWARDS ARROW}]|:(?!\d)|->|\s-+|-+\s|\s{3,}"
)
_NEAR_MISS, _FEWEST_LETTERS_TO_MISS, _FEWEST_LETTERS_TO_SOUND = 0.82, 5, 3


def parse_terms(text: str) -> list[str]:
    parts = (part for line in text.splitlines() for part in _SEPARATOR.split(_LIST_MARK.sub("", line)))
    return [term for part in parts if plain(term := " ".join(part.split()).strip("\"'*_ "))]


class Terms:
    """A recognizer spells rare words its own way, so a word counts if it sounds the same or is spelt nearly so."""

    def __init__(self, terms: list[str], language: str = "en") -> None:
        self._language = language
        self._by_spelling = {plain(term): term for term in reversed(terms) if plain(term)}
        self._terms = list(dict.fromkeys(self._by_spelling[plain(term)] for term in terms if plain(term)))
        self._by_sound = {sound: term for term in self._terms if (sound := sound_of(term, language))}
        self._longest = max(map(len, self._by_spelling), default=0)

    @classmethod
    def read(cls, path: Path, language: str = "en") -> "Terms":
        if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
            raise UserError(f"The terms {path} must be a text file of at most {LARGEST_BYTES} bytes.")
        text = path.read_text("utf-8-sig", "replace")
        if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text or text.startswith("{\\rtf"):
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, with one term on each line.")
        if not (terms := parse_terms(text)):
            raise UserError(f"{path} holds no terms. Write one on each line.")
        return cls(terms, language)

    def _likeness(self, words: list[str]) -> tuple[float, str]:
        """Of the term that fits these words best, from 0 for none to 1."""
        said = "".join(map(plain, words))
        if said in self._by_spelling:
            return 1, self._by_spelling[said]
        for singular in (said.removesuffix("s"), said.removesuffix("es")):
            if len(singular) >= _FEWEST_LETTERS_TO_SOUND and singular in self._by_spelling:
                return 0.99, self._by_spelling[singular]
        sound = "".join(sound_of(word, self._language) for word in words)
        if len(said) >= _FEWEST_LETTERS_TO_SOUND and sound in self._by_sound:
            return 0.98, self._by_sound[sound]
        if len(said) >= _FEWEST_LETTERS_TO_MISS:
            for near in difflib.get_close_matches(said, self._by_spelling, 1, _NEAR_MISS):
                return min(0.97, difflib.SequenceMatcher(None, near, said).ratio()), self._by_spelling[near]
        return 0, ""

    def _matches(self, words: list[str]) -> list[tuple[Span, str]]:
        """Of a term's matches that overlap, only the best counts, so that a short neighbour is not taken along."""
        found: list[tuple[float, Span, str]] = []
        for start in range(len(words) if self._terms else 0):
            for end in range(start + 1, len(words) + 1):
                if end > start + 1 and sum(len(plain(word)) for word in words[start:end]) > self._longest * 1.4:
                    break
                likeness, term = self._likeness(words[start:end])
                found.append((likeness, (start, end), term))
            for part in re.split(r"[-/.@'\N{RIGHT SINGLE QUOTATION MARK}]", words[start]):
                if plain(part) in self._by_spelling:
                    found.append((1, (start, start + 1), self._by_spelling[plain(part)]))
        best, taken = [], set[tuple[str, int]]()
        for likeness, span, term in sorted(found, key=lambda each: -each[0]):
            if likeness and taken.isdisjoint(places := {(term, place) for place in range(*span)}):
                best.append((span, term))
                taken |= places
        return best

    def find(self, words: list[str]) -> Iterator[Span]:
        return (span for span, _ in self._matches(words))

    def count(self, words: list[str]) -> dict[str, int]:
        """How often each term was heard, in the list's order."""
        counts = Counter(term for _, term in self._matches(words))
        return {term: counts[term] for term in self._terms}

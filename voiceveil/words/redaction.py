"""Finds and replaces the words that could name someone."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

from voiceveil.words import patterns
from voiceveil.words.capitals import CapitalsFinder
from voiceveil.words.catalog import name_finder_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.name_finder import NameFinder
from voiceveil.words.recognizer import Word
from voiceveil.words.spelling import plain
from voiceveil.words.terms import Terms

CONTEXT_WORDS = 12
_TITLES = {"mr", "mrs", "ms", "miss", "mister", "missus", "doctor", "sir", "herr", "frau", "madame", "monsieur"}
_DOUBTFUL = 0.3


def ending_of(text: str) -> str:
    return "".join(re.findall(r"[.,?!]$", text))


class Redactor:
    def __init__(self, choices: WordsChoices, threads: int = 1) -> None:
        self._language = choices.language
        self.terms = Terms.read(Path(choices.terms).expanduser(), self._language) if choices.terms else Terms([])
        self._names = NameFinder(choices, threads) if name_finder_files(choices) else CapitalsFinder(self._language)

    def label(self, words: list[Word]) -> list[Word]:
        """The same words, with the `kind` of each that must go. A name that is found once goes everywhere."""
        texts = [word.text for word in words]
        kinds = self._names.kinds(texts, [word.sureness < _DOUBTFUL for word in words])
        kinds = [None if plain(text) in _TITLES else kind for text, kind in zip(texts, kinds, strict=True)]
        found = {plain(text): kind for text, kind in zip(texts, kinds, strict=True) if kind and len(plain(text)) > 2}
        for number, text in enumerate(texts):
            if not kinds[number] and plain(text) in found and not self._names.is_everyday(text):
                kinds[number] = found[plain(text)]
        for kind, spans in (
            ("number", patterns.numbers(texts, self._language)),
            ("address", patterns.addresses(texts)),
            ("term", self.terms.find(texts)),
        ):
            for start, end in spans:
                kinds[start:end] = [kind] * (end - start)
        return [replace(word, kind=kind) for word, kind in zip(words, kinds, strict=True)]

    def redact(self, words: list[Word], before: list[Word]) -> list[Word]:
        """Each run of such words becomes one, as in "[name]". A number or an address may go on from those `before`."""
        before, redacted = before[-CONTEXT_WORDS:], []
        for kind, group in itertools.groupby(self.label([*before, *words])[len(before) :], lambda word: word.kind):
            run = list(group)
            mark = Word(f"[{kind}]{ending_of(run[-1].text)}", run[0].start_s, run[-1].end_s, kind)
            redacted += [mark] if kind else run
        return redacted

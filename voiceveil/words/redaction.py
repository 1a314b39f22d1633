"""Replaces the words that could name someone."""

import itertools
import re
from pathlib import Path

from voiceveil.words import patterns
from voiceveil.words.choices import WordsChoices
from voiceveil.words.name_finder import NameFinder
from voiceveil.words.recognizer import Word

CONTEXT_WORDS = 12
_DOUBTFUL = 0.3


class Redactor:
    def __init__(self, choices: WordsChoices, threads: int = 1) -> None:
        self._terms = patterns.Terms.read(Path(choices.terms).expanduser()) if choices.terms else patterns.Terms([])
        self._names = NameFinder(choices, threads)

    def redact(self, words: list[Word], before: list[Word]) -> list[Word]:
        """Each run of such words becomes one, as in "[name]". A number or an address may go on from those `before`."""
        before = before[-CONTEXT_WORDS:]
        texts = [word.text for word in (*before, *words)]
        kinds = self._names.kinds(texts, [word.sureness < _DOUBTFUL for word in (*before, *words)])
        for label, find in (("number", patterns.numbers), ("address", patterns.addresses), ("term", self._terms.find)):
            for start, end in find(texts):
                kinds[start:end] = [label] * (end - start)
        redacted = []
        for kind, pairs in itertools.groupby(zip(words, kinds[len(before) :], strict=True), lambda pair: pair[1]):
            run = [word for word, _ in pairs]
            ending = "".join(re.findall(r"[.,?!]$", run[-1].text))
            redacted += [Word(f"[{kind}]{ending}", run[0].start_s, run[-1].end_s, kind)] if kind else run
        return redacted

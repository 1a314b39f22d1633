"""Finds names in German, Spanish and French by their capitals, with no model."""

import re

from wordfreq import zipf_frequency

# A name is used in English texts too, while an everyday word is over a thousand times rarer there. Zipf values are
# the log10 of a word's count in a billion. No name is as frequent as the commonest words.
_LEAST_LEAD_ZIPF, _COMMONEST_ZIPF = 3.15, 5.55
_BEFORE_A_GERMAN_NAME = {"herr", "herrn", "frau", "familie", "dr", "doktor", "professor", "namens", "heiße", "heißt"}
_LETTERS = re.compile(r"[^\W\d_]+")


class CapitalsFinder:
    """It can't tell people from places, so all are names."""

    def __init__(self, language: str) -> None:
        self._language = language

    def is_everyday(self, word: str) -> bool:
        zipf = zipf_frequency(word, self._language)
        return bool(zipf >= _COMMONEST_ZIPF or zipf - zipf_frequency(word, "en") >= _LEAST_LEAD_ZIPF)

    def _is_name(self, word: str, previous: str) -> bool:
        capitalized = [part for part in _LETTERS.findall(word) if part[0].isupper()]
        if self._language == "de":
            needs_no_capital = previous.strip(".").lower() in _BEFORE_A_GERMAN_NAME
        else:
            needs_no_capital = not previous.endswith((".", "?", "!", ":"))
        return any(needs_no_capital or not self.is_everyday(part) for part in capitalized)

    def kinds(self, words: list[str], doubtful: list[bool]) -> list[str | None]:
        pairs = zip(words, [".", *words], strict=False)
        return ["name" if self._is_name(word, previous) else None for word, previous in pairs]

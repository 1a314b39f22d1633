"""Finds numbers, addresses and the user's own terms, as a recognizer writes them and as people say them."""

import difflib
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from voiceveil.errors import UserError

LARGEST_TERMS_BYTES = 65_536
_FEWEST_DIGITS = 3
_ONES = "zero one two three four five six seven eight nine"
_TENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty "
_DIGITS = dict.fromkeys(_ONES.split(), 1) | dict.fromkeys(f"{_TENS} sixty seventy eighty ninety hundred".split(), 2)
_DIGITS |= {"thousand": 3, "million": 6, "billion": 9}
# These count only beside a real number. A recognizer often takes a digit for the word that sounds like it.
_DIGIT_LIKE = {"oh", "o", "nought", "double", "triple", "to", "too", "for", "won", "ate"}
_JOINING = {"and", "dash", "point", "slash", "dot", "plus"}
_NUMBER = rf"(?:\S*\d\S*|(?:{'|'.join(_DIGITS)})(?:-\w+)?,?)"
_STREETS = (
    "street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd|court|place|square|way|close|terrace|crescent|highway|"
    "gardens|grove|row|parkway|circle"
)
_ENDINGS = "com|org|net|edu|gov|io|co|info|uk|de|fr|es|nl|ru|eu|us|ca|au"
_DOMAIN = rf"(?:\S+ dot )*\S+(?:,? dot |\. ?)(?:{_ENDINGS})\b(?:(?: dot |\.)\w+)*"
_MAILBOX = r"(?:\S+,? (?:dot|underscore|dash|hyphen|plus) )*\S+"
_ADDRESS = re.compile(
    rf"(?<!\S)(?:(?:\S+ )?{_MAILBOX},? (?:at|@) (?:\S+ )?{_DOMAIN}"
    rf"|{_MAILBOX} ?@ ?\S+(?: dot \S+)*|{_DOMAIN}(?: slash \S+)*"
    rf"|(?:{_NUMBER}[ -])+(?:\S+ ){{1,3}}(?:{_STREETS})\b|\w\w+\.[a-z]{{2,}}"
    rf"|(?:flat|apartment|apt\.?|suite|p\.?o\.? box) {_NUMBER}"
    r"|[a-z]{1,2} ?\d[a-z\d]?[ ,-]{0,2}\d ?[a-z]{2}\b"  # a British postcode
    r"|(?:[a-z][-.,]? ?(?<=[-., ])){3,}[a-z]\b)",  # a word that is spelt out
    re.IGNORECASE,
)
Span = tuple[int, int]


def _plain(text: str) -> str:
    """Without case, accents, punctuation or a possessive ending."""
    text = re.sub(r"['\N{RIGHT SINGLE QUOTATION MARK}]s\W*$", "", text.casefold())
    return "".join(character for character in unicodedata.normalize("NFKD", text) if character.isalnum())


def _digit_count(word: str) -> int:
    parts = re.findall(r"[^\W\d]+", word.casefold())
    return sum(map(str.isdigit, word)) + sum(_DIGITS.get(part, 0) for part in parts)


def numbers(words: list[str]) -> Iterator[Span]:
    """Runs of three digits or more. Spans are word numbers, with the end left out."""
    counts, fillers = [_digit_count(word) for word in words], _DIGIT_LIKE | _JOINING
    marks = "".join(
        "n" if count else "f" if _plain(word) in fillers else " " for word, count in zip(words, counts, strict=True)
    )
    for run in re.finditer("f*n(?:f{0,2}n)*f*", marks):
        start, end = run.span()
        while _plain(words[start]) in fillers - {"oh", "o", "double", "triple", "plus"}:
            start += 1
        while _plain(words[end - 1]) in fillers - {"oh", "o"}:
            end -= 1
        if sum(counts[n] or _plain(words[n]) in _DIGIT_LIKE for n in range(start, end)) >= _FEWEST_DIGITS:
            yield start, end


def addresses(words: list[str]) -> Iterator[Span]:
    text = " ".join(word.replace(" ", "") for word in words)
    for found in _ADDRESS.finditer(text):
        yield text.count(" ", 0, found.start()), text.count(" ", 0, found.end()) + 1


class Terms:
    """The user's own list. A near miss counts, since a recognizer spells rare words its own way."""

    def __init__(self, terms: list[str]) -> None:
        self._terms = {_plain(term) for term in terms} - {""}
        self._longest = max(map(len, self._terms), default=0)

    @classmethod
    def read(cls, path: Path) -> "Terms":
        if not path.is_file() or path.stat().st_size > LARGEST_TERMS_BYTES:
            raise UserError(f"The terms {path} must be a text file of at most {LARGEST_TERMS_BYTES} bytes.")
        text = path.read_text("utf-8-sig", "replace")
        if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, with one term on each line.")
        if not _plain(text):
            raise UserError(f"{path} holds no terms. Write one on each line.")
        return cls(re.split(r"[\n,;\t|]", text))

    def _matches(self, said: str) -> bool:
        return said in self._terms or (len(said) > 4 and bool(difflib.get_close_matches(said, self._terms, 1, 0.82)))

    def find(self, words: list[str]) -> Iterator[Span]:
        plain = [_plain(word) for word in words]
        for start in range(len(words)):
            said = ""
            for end in range(start + 1, len(words) + 1):
                if len(said := said + plain[end - 1]) > self._longest * 1.4:
                    break
                # Only the shortest match counts, so that a short neighbour is not taken along.
                if self._matches(said) and (said in self._terms or not self._matches(said[len(plain[start]) :])):
                    yield start, end
                    if said in self._terms and not any(term.startswith(said) for term in self._terms - {said}):
                        break
            if any(_plain(part) in self._terms for part in re.split(r"[-/.@]", words[start])):
                yield start, start + 1

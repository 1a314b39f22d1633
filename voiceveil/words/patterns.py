"""Finds numbers and addresses, as a recognizer writes them and as people say them."""

import re
from collections.abc import Iterator

from voiceveil.words.spelling import plain

_FEWEST_DIGITS = 3


def _digits(ones: str, tens: str, larger: str) -> dict[str, int]:
    """How many digits each number word stands for, at the least."""
    return {word: count for count, words in enumerate((ones, tens, larger), 1) for word in words.split()}


_DIGITS = _digits(
    "zero one two three four five six seven eight nine",
    "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty "
    "seventy eighty ninety hundred",
    "thousand million billion",
)
_NUMBER_WORDS = {
    "de": _digits(
        "null eins zwei zwo drei vier funf sechs sieben acht neun",
        "zehn elf zwolf dreizehn vierzehn funfzehn sechzehn siebzehn achtzehn neunzehn zwanzig dreissig vierzig "
        "funfzig sechzig siebzig achtzig neunzig hundert",
        "tausend million millionen",
    ),
    "es": _digits(
        "cero uno dos tres cuatro cinco seis siete ocho nueve",
        "diez once doce trece catorce quince dieciseis diecisiete dieciocho diecinueve veinte veintiuno veintidos "
        "veintitres veinticuatro veinticinco veintiseis veintisiete veintiocho veintinueve treinta cuarenta cincuenta "
        "sesenta setenta ochenta noventa cien ciento",
        "doscientos trescientos cuatrocientos quinientos seiscientos setecientos ochocientos novecientos mil millones",
    ),
    "fr": _digits(
        "zero deux trois quatre cinq six sept huit neuf",
        "dix onze douze treize quatorze quinze seize vingt vingts trente quarante cinquante soixante cent cents",
        "mille million millions",
    ),
}
# These count only beside a real number. A recognizer often takes a digit for the word that sounds like it.
_DIGIT_LIKE = {"en": {"oh", "o", "nought", "double", "triple", "to", "too", "for", "won", "ate"}, "fr": {"un"}}
_JOINING = {"and", "dash", "point", "slash", "dot", "plus", "und", "y", "et"}
# The French "point" is an everyday English word, so it counts only before the commonest endings.
_DOT, _AT = "(?:dot|punkt|punto|point(?= (?:com|fr|org|net)\\b))", "(?:at|@|arroba|arobase)"
_NUMBER = rf"(?:\S*\d\S*|(?:{'|'.join(_DIGITS)})(?:-\w+)?,?)"
_STREETS = (
    "street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd|court|place|square|way|close|terrace|crescent|highway|"
    "gardens|grove|row|parkway|circle"
)
_ENDINGS = "com|org|net|edu|gov|io|co|info|uk|de|fr|es|nl|ru|eu|us|ca|au"
_DOMAIN = rf"(?:\S+ {_DOT} )*\S+(?:,? {_DOT} |\. ?)(?:{_ENDINGS})\b(?:(?: {_DOT} |\.)\w+)*"
_MAILBOX = rf"(?:\S+,? (?:{_DOT}|underscore|dash|hyphen|plus) )*\S+"
_ADDRESS = re.compile(
    rf"(?<!\S)(?:(?:\S+ )?{_MAILBOX},? {_AT} (?:\S+ )?{_DOMAIN}"
    rf"|{_MAILBOX} ?@ ?\S+(?: {_DOT} \S+)*|{_DOMAIN}(?: slash \S+)*"
    rf"|(?:{_NUMBER}[ -])+(?:\S+ ){{1,3}}(?:{_STREETS})\b|\w\w+\.[a-z]{{2,}}"
    rf"|(?:flat|apartment|apt\.?|suite|p\.?o\.? box) {_NUMBER}"
    r"|[a-z]{1,2} ?\d[a-z\d]?[ ,-]{0,2}\d ?[a-z]{2}\b"  # a British postcode
    r"|(?:[a-z][-.,]? ?(?<=[-., ])){3,}[a-z]\b)",  # a word that is spelt out
    re.IGNORECASE,
)
Span = tuple[int, int]


def _digit_count(word: str, language: str) -> int:
    """German writes a whole number as one word, so each word is taken apart."""
    digits, parts = _NUMBER_WORDS.get(language, _DIGITS), [plain(part) for part in re.findall(r"[^\W\d]+", word)]
    if language == "de":
        pieces = "|".join(sorted(digits, key=len, reverse=True))
        whole = (part for part in parts if re.fullmatch(f"(?:{pieces}|ein|und)+", part))
        parts = [piece for part in whole for piece in re.findall(pieces, part)]
    return sum(map(str.isdigit, word)) + sum(digits.get(part, 0) for part in parts)


def numbers(words: list[str], language: str = "en") -> Iterator[Span]:
    """Runs of three digits or more. Spans are word numbers, with the end left out."""
    digit_like = _DIGIT_LIKE.get(language, set())
    counts, fillers = [_digit_count(word, language) for word in words], digit_like | _JOINING
    marks = "".join(
        "n" if count else "f" if plain(word) in fillers else " " for word, count in zip(words, counts, strict=True)
    )
    for run in re.finditer("f*n(?:f{0,2}n)*f*", marks):
        start, end = run.span()
        while plain(words[start]) in fillers - {"oh", "o", "double", "triple", "plus"}:
            start += 1
        while plain(words[end - 1]) in fillers - {"oh", "o"}:
            end -= 1
        if sum(counts[n] or plain(words[n]) in digit_like for n in range(start, end)) >= _FEWEST_DIGITS:
            yield start, end


def addresses(words: list[str]) -> Iterator[Span]:
    text = " ".join(word.replace(" ", "") for word in words)
    for found in _ADDRESS.finditer(text):
        yield text.count(" ", 0, found.start()), text.count(" ", 0, found.end()) + 1

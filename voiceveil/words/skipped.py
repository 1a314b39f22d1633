"""Finds speech that a recognizer left out. Nothing has checked it for names."""

import itertools

from voiceveil.dsp.frames import FRAME_S
from voiceveil.words.phrases import Phrase
from voiceveil.words.recognizer import Word

Stretch = tuple[float, float]
# In read speech, one gap in a hundred between two recognized words has this much speech in it by mistake.
_LEAST_SKIPPED_S = 0.2
# The longest that a word can take to say. Whisper leaves no gaps, so what it skips makes a word too long.
_WORD_S, _LETTER_S, _DIGIT_S = 0.35, 0.08, 0.6


def spoken_s(phrase: Phrase, stretch: Stretch) -> float:
    return FRAME_S * len(phrase.spoken_between(*stretch))


def gaps(phrase: Phrase, words: list[Word]) -> list[Stretch]:
    """The stretches before, between and after the words that hold speech."""
    if not words:
        return [(phrase.start_s, phrase.end_s)]
    edges_s = [phrase.start_s, *(time_s for word in words for time_s in (word.start_s, word.end_s)), phrase.end_s]
    return [gap for gap in zip(edges_s[::2], edges_s[1::2], strict=True) if spoken_s(phrase, gap) >= _LEAST_SKIPPED_S]


def halves(phrase: Phrase, stretch: Stretch) -> list[Stretch]:
    """Parted at the longest pause in the middle of its speech."""
    times_s = phrase.spoken_between(*stretch)
    pairs = list(itertools.pairwise(times_s[len(times_s) // 4 : len(times_s) * 3 // 4]))
    if not pairs:
        return []
    middle_s = sum(max(pairs, key=lambda pair: pair[1] - pair[0])) / 2
    return [(stretch[0], middle_s), (middle_s, stretch[1])]


def _longest_s(text: str) -> float:
    slow = sum(character.isdigit() or character in "$€£%&@" for character in text)
    spelt = sum(map(str.isupper, text[1:]))
    return _WORD_S + _LETTER_S * len(text.encode()) + _DIGIT_S * (slow + spelt / 3)


def skipped(phrase: Phrase, words: list[Word]) -> list[Stretch]:
    """The gaps, and the words that hold more speech than they can account for."""
    spans = (((word.start_s, word.end_s), word.text) for word in words)
    return sorted(gaps(phrase, words) + [span for span, text in spans if spoken_s(phrase, span) > _longest_s(text)])

"""Forms of a word in which two spellings of it compare equal."""

import functools
import re
import threading
from typing import TYPE_CHECKING

from anyascii import anyascii

import voiceveil.models.runtime  # noqa: F401  (Piper imports onnxruntime, which must first be told to send nothing)

if TYPE_CHECKING:
    from piper.phonemize_espeak import EspeakPhonemizer

# espeak-ng has one state for the whole process.
ESPEAK = threading.Lock()
_POSSESSIVE = re.compile(r"['\N{RIGHT SINGLE QUOTATION MARK}]s\W*$", re.IGNORECASE)
_STRESS_AND_LENGTH = "\u02c8\u02cc\u02d0"
_ESPEAK_VOICES = {"en": "en-us", "no": "nb", "zh": "cmn"}


@functools.lru_cache(2**14)
def plain(text: str) -> str:
    """In Latin letters, without case, accents, punctuation or a possessive ending."""
    return re.sub("[^a-z0-9]", "", anyascii(re.sub(r"\W", "", _POSSESSIVE.sub("", text))).lower())


@functools.cache
def _phonemizer() -> "EspeakPhonemizer":
    from piper.phonemize_espeak import EspeakPhonemizer

    return EspeakPhonemizer()


@functools.lru_cache(2**14)
def sound_of(text: str, language: str) -> str:
    """The phonemes that espeak-ng gives each word alone. Empty for a language that it lacks."""
    words = re.findall(r"\w+", _POSSESSIVE.sub("", text).lower())
    try:
        with ESPEAK:
            spoken = [_phonemizer().phonemize(_ESPEAK_VOICES.get(language, language), word) for word in words]
    except RuntimeError:
        return ""
    phonemes = (phoneme for sentences in spoken for sentence in sentences for phoneme in sentence)
    return "".join(phoneme for phoneme in phonemes if phoneme.isalpha() and phoneme not in _STRESS_AND_LENGTH)

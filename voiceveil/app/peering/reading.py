"""The receiver's voices for text, shared by all senders."""

import dataclasses
import functools
from importlib.util import find_spec

from voiceveil.app.store.settings import load_settings
from voiceveil.link.packets import VOICE_NAMES
from voiceveil.models.hub import EXTRA_ADVICE
from voiceveil.words.catalog import reader_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.reader import Reader


def _choices(language: str) -> WordsChoices:
    own = load_settings().words
    return own if language == own.language else dataclasses.replace(own, language=language, reader="")


@functools.lru_cache(4)
def reader_of(language: str, voice: str) -> Reader:
    return Reader(_choices(language), voice)


def reading_problem(language: str) -> str:
    """Empty if text in that language can be read aloud."""
    try:
        for voice in VOICE_NAMES:
            for file in reader_files(_choices(language), voice):
                file.path()
    except ValueError as error:
        return str(error)
    return "" if find_spec("piper") else EXTRA_ADVICE

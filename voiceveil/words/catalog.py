"""Which files the choices need."""

from dataclasses import replace
from pathlib import Path

from voiceveil.errors import UserError
from voiceveil.models.hub import ModelFile
from voiceveil.words.choices import WordsChoices

LIVE_RECOGNIZER, PARAKEET = "openai/whisper-base", "nvidia/parakeet-tdt-0.6b-v3"
_PARAKEET_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split()
_PIPER = "rhasspy/piper-voices"
_ENGLISH_MALE = "en_US-john-medium"
READERS = {
    "cs": "cs_CZ-jirka-medium",
    "de": "de_DE-thorsten-medium",
    "en": "en_US-ljspeech-medium",
    "es": "es_ES-davefx-medium",
    "fr": "fr_FR-siwis-medium",
    "it": "it_IT-paola-medium",
    "nl": "nl_NL-pim-medium",
    "pl": "pl_PL-gosia-medium",
    "pt": "pt_BR-faber-medium",
    "ru": "ru_RU-denis-medium",
}


def recognizer_name(choices: WordsChoices) -> str:
    return choices.recognizer or LIVE_RECOGNIZER


def for_recordings(choices: WordsChoices) -> WordsChoices:
    """Live speech needs a small recognizer, and a recording deserves the best that has its language."""
    usual = PARAKEET if choices.language in _PARAKEET_LANGUAGES else LIVE_RECOGNIZER
    return replace(choices, recognizer=choices.recognizer or usual)


def recognizer_files(choices: WordsChoices) -> list[ModelFile]:
    names = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
    return [ModelFile(recognizer_name(choices), name) for name in names]


def name_finder_files(choices: WordsChoices) -> list[ModelFile]:
    """There are none where names are found by their capitals."""
    if choices.language != "en" and choices.name_finder == WordsChoices.name_finder:
        if choices.language in ("de", "es", "fr"):
            return []
        raise UserError(
            "Names can be found in English, German, Spanish and French. For another language, set name_finder to a "
            "BERT model that knows it."
        )
    return [ModelFile(choices.name_finder, name) for name in ("config.json", "vocab.txt", "model.safetensors")]


def reader_files(choices: WordsChoices, voice: str) -> list[ModelFile]:
    """The voice's model, and its settings."""
    usual = _ENGLISH_MALE if (choices.language, voice) == ("en", "male") else READERS.get(choices.language)
    if not (reader := choices.reader or usual):
        raise UserError(
            f"No reader is known for the language {choices.language!r}. Choose one of {', '.join(READERS)}, "
            "or name a Piper voice as the reader."
        )
    if reader.endswith(".onnx"):
        source, name = str(Path(reader).expanduser().absolute().parent), Path(reader).name
    elif len(parts := reader.split("-")) == 3:
        source, name = _PIPER, "/".join([parts[0].split("_")[0], *parts, f"{reader}.onnx"])
    else:
        raise UserError(
            f"There is no reader {reader!r}. Give a Piper voice such as {_ENGLISH_MALE}, or its .onnx file."
        )
    return [ModelFile(source, name), ModelFile(source, f"{name}.json")]


def needed_files(choices: WordsChoices, *voices: str) -> list[ModelFile]:
    """With no voices, nothing is read aloud."""
    readers = [file for voice in voices for file in reader_files(choices, voice)]
    files = recognizer_files(choices) + readers + (name_finder_files(choices) if choices.redact else [])
    return list(dict.fromkeys(files))

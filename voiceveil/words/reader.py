"""Reads text aloud with Piper. It never sees the input's sound or timing."""

import json
import re
from collections.abc import Iterator

import numpy as np

from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.resample import Resampler
from voiceveil.dsp.tone import tone
from voiceveil.errors import UserError
from voiceveil.models.runtime import new_session
from voiceveil.words.catalog import reader_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.spelling import ESPEAK

_KINDS = ("name", "place", "organisation", "number", "address", "term")
_STAND_INS = {
    "en": ("someone", "a place", "an organisation", "a number", "an address", "something"),
    "de": ("jemand", "ein Ort", "eine Organisation", "eine Zahl", "eine Adresse", "etwas"),
    "es": ("alguien", "un lugar", "una organización", "un número", "una dirección", "algo"),
    "fr": ("quelqu'un", "un lieu", "une organisation", "un nombre", "une adresse", "quelque chose"),
}
_MARK = re.compile(r"\[([^\[\]]+)\]([.,?!]?)")
# Piper's memory grows with the square of what it reads at once, and the first sound waits for all of it.
_SENTENCE = re.compile(
    r"\S.{0,240}?(?:(?<!\bMr)(?<!\bDr)(?<!\bMs)(?<!\bSt)(?<!\bMrs)[.?!](?= )|$)|\S.{0,240}(?= )|\S{1,240}"
)
_TONE_S, _PAUSE_S = 0.35, 0.25


class Reader:
    def __init__(self, choices: WordsChoices, voice: str, threads: int = 1) -> None:
        from piper import PiperConfig, PiperVoice  # only now, as onnxruntime must first be told to send nothing

        model, settings = (each.path() for each in reader_files(choices, voice))
        try:
            config = PiperConfig.from_dict(json.loads(settings.read_bytes()))
            self._piper = PiperVoice(new_session(model, threads), config)
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise UserError(f"{model} is damaged, or no Piper voice. Delete it and download it again.") from error
        # Piper's other ways to spell download more by themselves.
        if config.phoneme_type not in ("espeak", "text"):
            raise UserError(f"The reader {model.name} does not use espeak-ng's phonemes. Choose another.")
        stand_ins = _STAND_INS.get(choices.language, _STAND_INS["en"])
        self._stand_ins = dict(zip(_KINDS, stand_ins, strict=True)) if choices.redact_with == "stand-in" else {}

    def read(self, text: str, rate_hz: int, haste: float = 1) -> Iterator[tuple[str, Samples]]:
        """Each sentence with its sound, and a pause after it."""
        for sentence in _SENTENCE.findall(text):
            yield sentence, np.pad(self.say(sentence, rate_hz, haste), (0, round(_PAUSE_S / haste**3 * rate_hz)))

    def say(self, sentence: str, rate_hz: int, haste: float = 1, pitch: float = 1) -> Samples:
        """A mark such as [name] or [name 2] becomes a tone or a stand-in. `pitch` scales all frequencies."""
        if self._stand_ins:
            sentence = _MARK.sub(self._stand_in, sentence)
        pieces = []
        for number, part in enumerate(_MARK.split(sentence)[::3]):
            if number:
                pieces.append(tone(round(_TONE_S / haste * rate_hz), rate_hz))
            pieces.append(self._speak(part, rate_hz, haste, pitch))
        return np.concatenate(pieces)

    def _stand_in(self, mark: re.Match[str]) -> str:
        return self._stand_ins.get(mark[1].partition(" ")[0], self._stand_ins["term"]) + mark[2]

    def _speak(self, text: str, rate_hz: int, haste: float, pitch: float) -> Samples:
        from piper import SynthesisConfig

        with ESPEAK:  # Piper takes text in double brackets for phonemes
            sentences = self._piper.phonemize(re.sub(r"[\[\]]", " ", text)) if re.search(r"\w", text) else []
        manner = SynthesisConfig(length_scale=pitch / haste, noise_scale=0.4, noise_w_scale=0.4)
        pieces = [self._piper.phoneme_ids_to_audio(self._piper.phonemes_to_ids(s), manner) for s in sentences if s]
        audio = np.concatenate([silence(0), *(np.asarray(piece) for piece in pieces)], dtype=np.float32)
        audio = Resampler(50 * round(self._piper.config.sample_rate * pitch / 50), rate_hz).process(audio)
        return np.asarray(audio * (0.6 / max(0.05, np.abs(audio).max(initial=0))), np.float32)

"""Reads text aloud with Piper. It never sees the input's sound or timing."""

import json
import re
import threading
from collections.abc import Iterator

import numpy as np

from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.resample import Resampler
from voiceveil.dsp.tone import tone
from voiceveil.errors import UserError
from voiceveil.models.runtime import new_session
from voiceveil.words.catalog import reader_files
from voiceveil.words.choices import WordsChoices

_STAND_INS = {
    "name": "someone",
    "place": "a place",
    "organisation": "an organisation",
    "number": "a number",
    "address": "an address",
    "term": "something",
}
_MARK = re.compile(rf"\[({'|'.join(_STAND_INS)})\]([.,?!]?)")
# Piper's memory grows with the square of what it reads at once, and the first sound waits for all of it.
_SENTENCE = re.compile(
    r"\S.{0,240}?(?:(?<!\bMr)(?<!\bDr)(?<!\bMs)(?<!\bSt)(?<!\bMrs)[.?!](?= )|$)|\S.{0,240}(?= )|\S{1,240}"
)
_TONE_S, _PAUSE_S = 0.35, 0.25
# espeak-ng has one state for the whole process.
_SPELLING = threading.Lock()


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
        self._stand_ins = choices.redact_with == "stand-in"

    def read(self, text: str, rate_hz: int, haste: float = 1) -> Iterator[tuple[str, Samples]]:
        """Each sentence with its sound. A mark such as [name] becomes a tone or a stand-in."""
        for sentence in _SENTENCE.findall(text):
            spoken = _MARK.sub(lambda mark: _STAND_INS[mark[1]] + mark[2], sentence) if self._stand_ins else sentence
            pieces = []
            for number, part in enumerate(_MARK.split(spoken)[::3]):
                pieces += [tone(round(_TONE_S * rate_hz), rate_hz)] * (number > 0) + [self._speak(part, rate_hz, haste)]
            yield sentence, np.concatenate([*pieces, silence(round(_PAUSE_S / haste**3 * rate_hz))])

    def _speak(self, text: str, rate_hz: int, haste: float) -> Samples:
        from piper import SynthesisConfig

        with _SPELLING:  # Piper takes text in double brackets for phonemes
            sentences = self._piper.phonemize(re.sub(r"[\[\]]", " ", text)) if re.search(r"\w", text) else []
        manner = SynthesisConfig(length_scale=1 / haste, noise_scale=0.4, noise_w_scale=0.4)
        pieces = [self._piper.phoneme_ids_to_audio(self._piper.phonemes_to_ids(s), manner) for s in sentences if s]
        audio = np.concatenate([silence(0), *(np.asarray(piece) for piece in pieces)], dtype=np.float32)
        audio = Resampler(self._piper.config.sample_rate, rate_hz).process(audio)
        return np.asarray(audio * (0.6 / max(0.05, np.abs(audio).max(initial=0))), np.float32)

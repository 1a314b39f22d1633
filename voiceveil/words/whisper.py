"""Recognizes with Whisper. It gives no words where Whisper would invent them."""

import json
import math
import re
import zlib

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.dsp.graph import Samples
from voiceveil.dsp.jit import kernel
from voiceveil.errors import UserError
from voiceveil.words.catalog import recognizer_files, recognizer_name
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import Phrase
from voiceveil.words.recognizer import Margins, Word
from voiceveil.words.whisper_network import POSITION_S, WhisperNetwork

_FULL_CONTEXT_S, _LEAST_CONTEXT_S = 30, 8
_TOKENS_PER_S, _MOST_TOKENS = 14, 440
_MOST_COMPRESSIBLE = 2.4
_LEAST_LOG_PROBABILITY, _MOST_NO_SPEECH = -1.0, 0.6
# How Whisper writes sounds that are no speech.
_SOUND_NOTE = re.compile(r"\[[^\]]*\]?|\([^)]*\)?|\*[^*]*\*?|[♪♫].*")


@kernel
def _first_positions(fit: Samples) -> NDArray[np.int64]:
    """Where each row begins on the best path through (tokens, positions) that only moves forward."""
    totals = np.full((fit.shape[0] + 1, fit.shape[1] + 1), -1e30)
    totals[0, 0] = 0
    for row in range(fit.shape[0]):
        for column in range(fit.shape[1]):
            best = max(totals[row, column], totals[row, column + 1], totals[row + 1, column])
            totals[row + 1, column + 1] = fit[row, column] + best
    starts, (row, column) = np.zeros(len(fit), np.int64), fit.shape
    while row > 0 and column > 0:
        starts[row - 1] = column - 1
        both, up, left = totals[row - 1, column - 1], totals[row - 1, column], totals[row, column - 1]
        row, column = row - int(max(both, up) >= left), column - int(max(both, left) >= up)
    return starts


def _ends_in_a_repeat(text: str) -> bool:
    words = re.findall(r"\w+", text.lower())
    runs = list(zip(words, words[1:], words[2:], strict=False))
    return bool(runs) and runs[-1] in runs[:-1]


class WhisperRecognizer:
    """Whisper was trained on 30 s at a time. Less is far quicker, and the 30 s are tried only if that fails."""

    margins = Margins(0.3, 0.25, 0.45)

    def __init__(self, choices: WordsChoices, threads: int = 1) -> None:
        config, generation, tokenizer, weights = (each.path() for each in recognizer_files(choices))
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        settings, ids = json.loads(generation.read_bytes()), self._tokenizer.get_vocab()
        languages = [name.strip("<|>") for name in settings.get("lang_to_id", ["en"])]
        if choices.language not in languages:
            raise UserError(
                f"{recognizer_name(choices)} has no language {choices.language!r}. It has {' '.join(languages)}."
            )
        task = [choices.language, "transcribe"] if settings.get("is_multilingual") else []
        self._prompt = [ids[f"<|{name}|>"] for name in ("startoftranscript", *task, "notimestamps")]
        self._end, self._no_speech = ids["<|endoftext|>"], ids.get("<|nospeech|>") or ids["<|nocaptions|>"]
        self._network = WhisperNetwork(weights, json.loads(config.read_bytes()), threads)
        self._timing_heads = settings["alignment_heads"]

    def recognize(self, phrase: Phrase) -> list[Word]:
        audio = phrase.audio * np.float32(0.5 / (np.abs(phrase.audio).max() + 1e-6))
        short_s = min(_FULL_CONTEXT_S, max(_LEAST_CONTEXT_S, math.ceil(phrase.duration_s) + 3))
        for context_s in sorted({short_s, _FULL_CONTEXT_S}):
            if decoded := self._decode(audio, context_s):
                return self._words(*decoded, phrase)
        return []

    def _decode(self, audio: Samples, context_s: float) -> tuple[list[int], list[float], Samples] | None:
        """The tokens, their log probabilities and their attention. None if it runs in circles; no tokens if unsure."""
        heard, duration_s = self._network.hear(audio, context_s), len(audio) / RATE_HZ
        scores, past, looks = self._network.step(self._prompt, heard, None)
        no_speech, sureness, attention = math.exp(scores[0, self._no_speech]), [], []
        tokens: list[int] = []
        while len(tokens) < min(_MOST_TOKENS, 8 + _TOKENS_PER_S * duration_s):
            attention.append([looks[layer][0, head, -1] for layer, head in self._timing_heads])
            token = int(scores[-1, : self._end + 1].argmax())
            sureness.append(scores[-1, token])
            if token == self._end:
                sure = np.mean(sureness) > _LEAST_LOG_PROBABILITY and no_speech < _MOST_NO_SPEECH
                return tokens if sure else [], sureness, np.array(attention)[..., : round(duration_s / POSITION_S)]
            tokens.append(token)
            text = self._tokenizer.decode(tokens).encode()
            if len(text) > _MOST_COMPRESSIBLE * len(zlib.compress(text)):
                break
            # With a short context it may read the phrase again. The full one tells that from a real repetition.
            if context_s < _FULL_CONTEXT_S and _ends_in_a_repeat(text.decode()):
                break
            scores, past, looks = self._network.step([token], heard, past)
        return None

    def _words(self, tokens: list[int], sureness: list[float], attention: Samples, phrase: Phrase) -> list[Word]:
        if not tokens:
            return []
        attention = attention / attention.sum(2, keepdims=True)
        fit = ((attention - attention.mean(0)) / (attention.std(0) + 1e-9)).mean(1)
        times_s = phrase.start_s + _first_positions(fit) * POSITION_S
        firsts = [0, *(n for n, token in enumerate(tokens) if n and self._tokenizer.decode([token]).startswith(" "))]
        spans = list(zip(firsts, [*firsts[1:], len(tokens)], strict=True))
        spelt = [any(map(str.isalnum, self._tokenizer.decode([token]))) for token in tokens]
        texts = [self._tokenizer.decode(tokens[first:last]).strip() for first, last in spans]
        texts = _SOUND_NOTE.sub(lambda note: "\0" * note[0].count("\0"), "\0".join(texts)).split("\0")
        return [
            Word(
                " ".join(text.split()),
                float(times_s[first]),
                float(times_s[last]),
                None,
                math.exp(sum(each for each, real in zip(sureness[first:last], spelt[first:last], strict=True) if real)),
            )
            for text, (first, last) in zip(texts, spans, strict=True)
            if re.search(r"[\w@&%]", text)
        ]

"""Recognizes with Parakeet TDT, a transducer that gives each token with its duration. It finds the language itself."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from tokenizers import Tokenizer

from voiceveil.dsp.graph import Samples
from voiceveil.words.catalog import recognizer_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.parakeet_network import FRAME_S, ParakeetNetwork
from voiceveil.words.phrases import Phrase
from voiceveil.words.recognizer import Margins, Word

_WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"


@dataclass(frozen=True)
class Token:
    text: str
    start_s: float
    end_s: float
    probability: float


def words_of(tokens: list[Token]) -> list[Word]:
    """Punctuation is emitted during the pause that follows it, so it adds nothing to a word's time."""
    words: list[Word] = []
    starts_word = True
    for token in tokens:
        text = token.text.removeprefix(_WORD_START)
        starts_word |= text != token.text
        is_spoken = any(character.isalnum() or character in "@&%" for character in text)
        if is_spoken and starts_word:
            words.append(Word(text, token.start_s, token.end_s, None, token.probability))
            starts_word = False
        elif is_spoken:
            last = words[-1]
            words[-1] = Word(last.text + text, last.start_s, token.end_s, None, last.sureness * token.probability)
        elif words and (not starts_word or text in (".", ",", "?", "!", ":", ";")):
            words[-1] = replace(words[-1], text=words[-1].text + text)
    return words


class ParakeetRecognizer:
    margins = Margins(0.12, 0.14, 0.3)

    def __init__(self, choices: WordsChoices, threads: int = 1) -> None:
        settings, _, tokenizer, weights = (each.path() for each in recognizer_files(choices))
        config, self._tokenizer = json.loads(settings.read_bytes()), Tokenizer.from_file(str(tokenizer))
        self._blank, self._durations = config["blank_token_id"], config["durations"]
        self._most_in_a_frame = config["max_symbols_per_step"]
        self._network = ParakeetNetwork(weights, config, threads)

    def recognize(self, phrase: Phrase) -> list[Word]:
        audio = phrase.audio * np.float32(0.5 / (np.abs(phrase.audio).max() + 1e-6))
        return words_of(list(self._decode(self._network.hear(audio), phrase)))

    def _decode(self, frames: Samples, phrase: Phrase) -> Iterator[Token]:
        """Greedily. The duration says how many frames to move on."""
        prediction, states = self._network.predict(self._blank, None)
        frame = in_this_frame = 0
        while frame < len(frames):
            scores, durations = np.split(self._network.join(frames[frame], prediction), [self._blank + 1])
            token, duration = int(scores.argmax()), self._durations[durations.argmax()]
            if token != self._blank:
                prediction, states = self._network.predict(token, states)
                if not (text := self._tokenizer.id_to_token(token) or "<unk>").startswith("<"):
                    start_s = phrase.start_s + frame * FRAME_S
                    end_s = min(start_s + max(1, duration) * FRAME_S, phrase.end_s)
                    yield Token(text, start_s, end_s, float(1 / np.exp(scores - scores[token]).sum()))
            in_this_frame += 1
            if duration or token == self._blank or in_this_frame >= self._most_in_a_frame:
                frame, in_this_frame = frame + max(1, duration), 0

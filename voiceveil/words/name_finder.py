"""Finds people, places and organisations, with a BERT model that labels tokens."""

import json
import math
import re

import numpy as np
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer

from voiceveil.words.catalog import name_finder_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.transformer import GraphBuilder

_KINDS = {"PER": "name", "LOC": "place", "ORG": "organisation"}
# A name that slips through can't be taken back, so a doubt counts as a find.
_LIKELY_ENOUGH = 0.1
_WORDS_AT_ONCE = 100
_LETTERS = re.compile(r"\W*(\w*).*")


class NameFinder:
    def __init__(self, choices: WordsChoices, threads: int = 1) -> None:
        settings, vocabulary, weights = (each.path() for each in name_finder_files(choices))
        config, graph = json.loads(settings.read_bytes()), GraphBuilder(weights)
        self._tokenizer = BertWordPieceTokenizer(str(vocabulary), lowercase=False, strip_accents=False)
        self._ranks = self._tokenizer.get_vocab()
        self._tokens = graph.weight("bert.embeddings.word_embeddings.weight").astype(np.float16)
        self._positions = graph.weight("bert.embeddings.position_embeddings.weight")
        self._positions = self._positions + graph.weight("bert.embeddings.token_type_embeddings.weight")[0]
        self._tokenizer.enable_truncation(len(self._positions))
        labels = [config["id2label"][str(number)] for number in range(len(config["id2label"]))]
        self._to_kinds = np.array([[label.endswith(tag) for tag in _KINDS] for label in labels], float)
        epsilon = config["layer_norm_eps"]
        signal = graph.norm(graph.input("embedded"), "bert.embeddings.LayerNorm", epsilon)
        for layer in (f"bert.encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
            names = [f"{layer}.attention.{part}" for part in ("self.query", "self.key", "self.value", "output.dense")]
            update = graph.attention(signal, names, config["num_attention_heads"])
            signal = graph.norm(graph.op("Add", signal, update), f"{layer}.attention.output.LayerNorm", epsilon)
            update = graph.feed_forward(signal, f"{layer}.intermediate.dense", f"{layer}.output.dense")
            signal = graph.norm(graph.op("Add", signal, update), f"{layer}.output.LayerNorm", epsilon)
        self._session = graph.session([graph.op("Softmax", graph.linear(signal, "classifier"))], threads)

    def is_everyday(self, word: str) -> bool:
        """Whether it is mostly written in lower case. The vocabulary lists the most frequent words first."""
        word = _LETTERS.sub(r"\1", word)
        return bool(self._ranks.get(word.lower(), math.inf) < self._ranks.get(word.capitalize(), math.inf))

    def _with_capitals(self, words: list[str]) -> list[str]:
        """The model finds few names in lower case, and a recognizer sometimes writes whole sentences so."""
        is_careless = "i" in words or not any(word[0].isupper() for word in words)

        def restored(word: str) -> str:
            letters = _LETTERS.sub(r"\1", word)
            is_only_a_name = letters.capitalize() in self._ranks and letters not in self._ranks
            is_suspect = is_only_a_name or (is_careless and not self.is_everyday(word))
            return word.capitalize() if word.islower() and is_suspect else word

        return [restored(word) for word in words]

    def kinds(self, words: list[str], doubtful: list[bool]) -> list[str | None]:
        """What each word names, if anything. A `doubtful` word that the model does not know is a misheard name."""
        found: list[str | None] = []
        sentences = re.split(r"(?<=[.?!])\n", "\n".join(words)) if words else []
        words = [word for sentence in sentences for word in self._with_capitals(sentence.split("\n"))]
        for start in range(0, len(words), _WORDS_AT_ONCE):
            some = words[start : start + _WORDS_AT_ONCE]
            encoding = self._tokenizer.encode(some, is_pretokenized=True)
            embedded = self._tokens[encoding.ids] + self._positions[: len(encoding.ids)]
            odds = self._session.run(None, {"embedded": embedded[None]})[0][0] @ self._to_kinds
            for number in range(len(some)):
                own = [row for row, word in enumerate(encoding.word_ids) if word == number]
                # A word that did not fit into the model's input counts as a name.
                own = [row for row in own if encoding.tokens[row][:1].isalnum()]
                best = odds[own].max(0) if own else np.eye(len(_KINDS))[0] * some[number].isalpha()
                best[0] += doubtful[start + number] and len(own) > 1 and best.sum() <= _LIKELY_ENOUGH
                found.append(list(_KINDS.values())[best.argmax()] if best.sum() > _LIKELY_ENOUGH else None)
        return found

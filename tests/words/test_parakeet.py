"""The published model is 2.5 GB, so it is tried only where it has been downloaded. A small random one always is."""

import json

import numpy as np
import pytest
import safetensors.numpy
from tokenizers import Tokenizer, models

from tests.speech import reading
from voiceveil.models import hub
from voiceveil.words.catalog import LIVE_RECOGNIZER, PARAKEET, for_recordings, recognizer_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.parakeet import Token, words_of
from voiceveil.words.phrases import Phrase
from voiceveil.words.scribe import load_recognizer, text_of

WIDTH, PIECES = 128, ["<unk>", "▁no", "where", "."]


def small_model(folder):
    """Its encoder is random. Its predictor counts the tokens so far, and its joiner then says "nowhere." once."""
    rng, square = np.random.default_rng(0), (WIDTH, WIDTH)
    layer = {f"self_attn.{part}_proj.weight": square for part in ("q", "k", "v", "o", "relative_k")}
    layer |= {f"feed_forward{a}.linear{b}.weight": square for a in "12" for b in "12"}
    norms = ("norm_feed_forward1", "norm_feed_forward2", "norm_self_att", "norm_conv", "norm_out", "conv.norm")
    layer |= {f"{name}.{part}": WIDTH for name in norms for part in ("weight", "bias")}
    layer |= {"conv.norm.running_mean": WIDTH, "conv.norm.running_var": WIDTH}
    layer |= {"self_attn.bias_u": (2, 64), "self_attn.bias_v": (2, 64), "conv.depthwise_conv.weight": (WIDTH, 1, 9)}
    layer |= {"conv.pointwise_conv1.weight": (2 * WIDTH, WIDTH, 1), "conv.pointwise_conv2.weight": (*square, 1)}
    shapes = {f"encoder.layers.0.{name}": shape for name, shape in layer.items()}
    for number, kernel in ((0, (1, 3, 3)), (2, (1, 3, 3)), (3, (8, 1, 1)), (5, (1, 3, 3)), (6, (8, 1, 1))):
        shapes |= {f"encoder.subsampling.layers.{number}.{p}": s for p, s in (("weight", (8, *kernel)), ("bias", 8))}
    weights = {name: rng.uniform(0, 0.1, shape) for name, shape in shapes.items()}
    gates = np.repeat([9, -9, 0, 9], WIDTH)  # the cell takes in its input, and forgets all before
    head = np.zeros((len(PIECES) + 1 + 3, WIDTH))
    for before, token, duration in ((4, 1, 2), (1, 2, 1), (2, 3, 0), (3, 4, 2)):
        head[[token, len(PIECES) + 1 + duration], before] = 20
    weights |= {
        "encoder.subsampling.linear.weight": rng.normal(size=square),
        "encoder_projector.weight": 1e-4 * rng.normal(size=square),
        "decoder.embedding.weight": np.eye(len(PIECES) + 1, WIDTH),
        "decoder.lstm.weight_ih_l0": 9 * np.eye(4 * WIDTH, WIDTH, -2 * WIDTH),
        "decoder.lstm.weight_hh_l0": np.zeros((4 * WIDTH, WIDTH)),
        "decoder.lstm.bias_ih_l0": gates,
        "decoder.lstm.bias_hh_l0": 0 * gates,
        "decoder.decoder_projector.weight": np.eye(WIDTH),
        "joint.head.weight": head,
    }
    safetensors.numpy.save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    config = {"model_type": "parakeet_tdt", "blank_token_id": 4, "durations": [0, 1, 2], "max_symbols_per_step": 10}
    encoder = {"num_attention_heads": 2, "num_mel_bins": 128, "num_hidden_layers": 1}
    (folder / "config.json").write_text(json.dumps(config | {"num_decoder_layers": 1, "encoder_config": encoder}))
    (folder / "generation_config.json").write_text("{}")
    Tokenizer(models.WordLevel({piece: n for n, piece in enumerate(PIECES)}, "<unk>")).save(
        str(folder / "tokenizer.json")
    )
    return WordsChoices(recognizer=str(folder))


def test_tokens_get_their_times_from_their_durations(tmp_path):
    (word,) = load_recognizer(small_model(tmp_path)).recognize(Phrase(reading(), 10))
    assert (word.text, word.start_s, word.end_s) == ("nowhere.", 10, pytest.approx(10.24)) and word.sureness > 0.99


def test_pieces_join_into_words_and_punctuation_takes_no_time():
    pieces = ["▁", "¿", "Y", "▁", "1", "2", ",", "▁d", "'", "Or", "▁?"]
    words = words_of([Token(piece, number, number + 1, 0.5) for number, piece in enumerate(pieces)])
    assert [(word.text, word.start_s, word.end_s) for word in words] == [("Y", 2, 3), ("12,", 4, 6), ("d'Or?", 7, 10)]


def test_recordings_use_it_where_it_has_the_language_and_no_other_was_chosen():
    assert for_recordings(WordsChoices(language="de")).recognizer == PARAKEET
    assert for_recordings(WordsChoices(language="ja")).recognizer == LIVE_RECOGNIZER
    assert for_recordings(WordsChoices(recognizer=LIVE_RECOGNIZER)).recognizer == LIVE_RECOGNIZER


def test_the_published_model_hears_a_sentence_with_its_times():
    if hub.missing(recognizer_files(choices := WordsChoices(recognizer=PARAKEET))):
        pytest.skip("`voiceveil download` fetches the model")
    words = load_recognizer(choices).recognize(Phrase(reading("0870"), 0))
    assert "John Dashwood had then leisure to consider how much there might be prudently" in text_of(words)
    assert next(word for word in words if word.text == "John").start_s == pytest.approx(0.63, abs=0.12)

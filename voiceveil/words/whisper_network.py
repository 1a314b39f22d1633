"""Whisper's features, encoder and decoder. The encoder takes audio of any length up to 30 s."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voiceveil.dsp.filterbank import HOP_SAMPLES, RATE_HZ, WINDOW_SAMPLES
from voiceveil.dsp.graph import Samples
from voiceveil.models.runtime import Session
from voiceveil.words.mel import slaney_bands
from voiceveil.words.transformer import GraphBuilder

POSITION_S = 2 * HOP_SAMPLES / RATE_HZ
_WINDOW = np.hanning(WINDOW_SAMPLES + 1)[:-1].astype(np.float32)


def _encoder(weights: Path, config: Mapping[str, Any], threads: int) -> Session:
    """Gives the keys and values that each decoder layer attends to."""
    graph = GraphBuilder(weights)
    signal = graph.input("bands")
    for name, stride in (("conv1", 1), ("conv2", 2)):
        kernel = (graph.weight(f"model.encoder.{name}.{part}") for part in ("weight", "bias"))
        signal = graph.op("Gelu", graph.op("Conv", signal, *kernel, pads=[1, 1], strides=[stride]))
    signal = graph.op("Add", graph.op("Transpose", signal, perm=[0, 2, 1]), graph.input("positions"))
    for layer in (f"model.encoder.layers.{number}" for number in range(config["encoder_layers"])):
        names = [f"{layer}.self_attn.{part}_proj" for part in ("q", "k", "v", "out")]
        normed = graph.norm(signal, f"{layer}.self_attn_layer_norm")
        signal = graph.op("Add", signal, graph.attention(normed, names, config["encoder_attention_heads"]))
        normed = graph.norm(signal, f"{layer}.final_layer_norm")
        signal = graph.op("Add", signal, graph.feed_forward(normed, f"{layer}.fc1", f"{layer}.fc2"))
    signal = graph.norm(signal, "model.encoder.layer_norm")
    names = [f"model.decoder.layers.{n}.encoder_attn.{p}_proj" for n in range(config["decoder_layers"]) for p in "kv"]
    heads = config["decoder_attention_heads"]
    return graph.session([graph.by_head(graph.linear(signal, name), heads) for name in names], threads)


def _decoder(weights: Path, config: Mapping[str, Any], threads: int) -> Session:
    """Gives the next token's scores, each layer's keys and values so far, and each layer's attention to the audio."""
    graph, heads = GraphBuilder(weights), config["decoder_attention_heads"]
    signal, mask, looks = graph.input("embedded"), graph.input("mask"), []
    pasts: list[str] = []

    def attend(normed: str, name: str, keys: str, values: str, masked: bool) -> tuple[str, str]:
        queries, scale = (
            graph.by_head(graph.linear(normed, f"{name}.q_proj"), heads),
            (config["d_model"] / heads) ** -0.5,
        )
        scores = graph.op("FusedMatMul", queries, keys, domain="com.microsoft", transB=1, alpha=scale)
        shares = graph.op("Softmax", graph.op("Add", scores, mask) if masked else scores)
        return graph.linear(graph.joined_heads(graph.op("MatMul", shares, values)), f"{name}.out_proj"), shares

    for layer in (f"model.decoder.layers.{number}" for number in range(config["decoder_layers"])):
        normed = graph.norm(signal, f"{layer}.self_attn_layer_norm")
        for part in "kv":
            fresh = graph.by_head(graph.linear(normed, f"{layer}.self_attn.{part}_proj"), heads)
            pasts.append(graph.op("Concat", graph.input(f"past{len(pasts)}"), fresh, axis=2))
        signal = graph.op("Add", signal, attend(normed, f"{layer}.self_attn", pasts[-2], pasts[-1], True)[0])
        keys, values = (graph.input(f"heard{number}") for number in (len(pasts) - 2, len(pasts) - 1))
        normed = graph.norm(signal, f"{layer}.encoder_attn_layer_norm")
        update, shares = attend(normed, f"{layer}.encoder_attn", keys, values, False)
        signal = graph.op("Add", signal, update)
        looks.append(shares)
        normed = graph.norm(signal, f"{layer}.final_layer_norm")
        signal = graph.op("Add", signal, graph.feed_forward(normed, f"{layer}.fc1", f"{layer}.fc2"))
    scores = graph.linear(graph.norm(signal, "model.decoder.layer_norm"), "model.decoder.embed_tokens")
    return graph.session([graph.op("LogSoftmax", scores), *pasts, *looks], threads)


class WhisperNetwork:
    def __init__(self, weights: Path, config: Mapping[str, Any], threads: int) -> None:
        weight = GraphBuilder(weights).weight
        self._tokens = weight("model.decoder.embed_tokens.weight").astype(np.float16)
        self._audio_positions = weight("model.encoder.embed_positions.weight")
        self._text_positions = weight("model.decoder.embed_positions.weight")
        self._bands = slaney_bands(config["num_mel_bins"], WINDOW_SAMPLES)
        self._encoder, self._decoder = _encoder(weights, config, threads), _decoder(weights, config, threads)

    def hear(self, audio: Samples, context_s: float) -> list[Samples]:
        """`audio` is filled up with silence to `context_s`."""
        positions = round(context_s / POSITION_S)
        padded = np.pad(audio, (WINDOW_SAMPLES // 2, 2 * positions * HOP_SAMPLES + WINDOW_SAMPLES - len(audio)))
        frames = sliding_window_view(padded, WINDOW_SAMPLES)[::HOP_SAMPLES][: 2 * positions]
        levels = np.log10(self._bands @ (np.abs(np.fft.rfft(frames * _WINDOW)) ** 2).T + np.float32(1e-10))
        bands = (np.maximum(levels, levels.max() - 8) + 4) / 4
        return list(self._encoder.run(None, {"bands": bands[None], "positions": self._audio_positions[:positions]}))

    def step(
        self, tokens: list[int], heard: list[Samples], past: list[Samples] | None
    ) -> tuple[Samples, list[Samples], list[Samples]]:
        """The log probabilities after each of `tokens`, the next `past`, and each layer's attention to the audio."""
        past = past or [each[:, :, :0] for each in heard]
        done, count = past[0].shape[2], len(tokens)
        inputs = {
            "embedded": (self._tokens[tokens] + self._text_positions[done : done + count])[None],
            "mask": np.triu(np.full((count, done + count), -1e9, np.float32), done + 1),
        }
        inputs |= {
            f"{kind}{n}": each for kind, arrays in (("past", past), ("heard", heard)) for n, each in enumerate(arrays)
        }
        scores, *rest = self._decoder.run(None, inputs)
        return scores[0], rest[: len(past)], rest[len(past) :]

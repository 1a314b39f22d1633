"""Parakeet's features, its FastConformer encoder, and its transducer's predictor and joiner."""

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

FRAME_S = 8 * HOP_SAMPLES / RATE_HZ
_FFT_SIZE, _PREEMPHASIS, _LOG_FLOOR = 512, 0.97, 2.0**-24
_WINDOW = np.hanning(WINDOW_SAMPLES).astype(np.float32)


def _subsampler(weights: Path, threads: int) -> Session:
    """Three convolutions of stride 2 take (1, 1, frames, bands) to (1, frames / 8, width)."""
    graph = GraphBuilder(weights)

    def convolve(signal: str, number: int, **attributes: Any) -> str:
        kernel = (graph.weight(f"encoder.subsampling.layers.{number}.{part}") for part in ("weight", "bias"))
        return graph.op("Conv", signal, *kernel, **attributes)

    halving = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
    channels = len(graph.weight("encoder.subsampling.layers.0.bias"))
    signal = graph.op("Relu", convolve(graph.input("bands"), 0, **halving))
    for number in (2, 5):
        signal = graph.op("Relu", convolve(convolve(signal, number, group=channels, **halving), number + 1))
    signal = graph.op("Reshape", graph.op("Transpose", signal, perm=[0, 2, 1, 3]), np.array([1, 0, -1]))
    return graph.session([graph.linear(signal, "encoder.subsampling.linear")], threads)


def _swish(graph: GraphBuilder, signal: str) -> str:
    return graph.op("Mul", signal, graph.op("Sigmoid", signal))


def _half_feed_forward(graph: GraphBuilder, signal: str, name: str) -> str:
    update = graph.linear(_swish(graph, graph.linear(signal, f"{name}.linear1")), f"{name}.linear2")
    return graph.op("Mul", update, np.array(0.5, np.float32))


def _relative_attention(graph: GraphBuilder, signal: str, name: str) -> str:
    """As in Transformer-XL: each score has one part for the key's content, and one for its distance."""
    content_bias, distance_bias = (graph.weight(f"{name}.bias_{part}")[:, None] for part in "uv")
    heads, _, head_width = content_bias.shape
    queries, keys, values = (graph.by_head(graph.linear(signal, f"{name}.{part}_proj"), heads) for part in "qkv")
    distances = graph.by_head(graph.linear(graph.input("distances"), f"{name}.relative_k_proj"), heads)

    def scores(bias: Samples, others: str) -> str:
        biased = graph.op("Add", queries, bias)
        return graph.op("FusedMatMul", biased, others, domain="com.microsoft", transB=1, alpha=head_width**-0.5)

    by_distance = graph.op("GatherElements", scores(distance_bias, distances), graph.input("picks", np.int32), axis=3)
    shares = graph.op("Softmax", graph.op("Add", scores(content_bias, keys), by_distance))
    return graph.linear(graph.joined_heads(graph.op("MatMul", shares, values)), f"{name}.o_proj")


def _convolution(graph: GraphBuilder, signal: str, name: str) -> str:
    kernel = graph.weight(f"{name}.depthwise_conv.weight")
    width, _, taps = kernel.shape
    doubled = graph.linear(signal, f"{name}.pointwise_conv1")
    values, gates = (
        graph.op("Slice", doubled, np.array([start]), np.array([start + width]), np.array([2])) for start in (0, width)
    )
    signal = graph.op("Transpose", graph.op("Mul", values, graph.op("Sigmoid", gates)), perm=[0, 2, 1])
    signal = graph.op("Conv", signal, kernel, group=width, pads=[taps // 2] * 2)
    statistics = (graph.weight(f"{name}.norm.{part}") for part in ("weight", "bias", "running_mean", "running_var"))
    signal = graph.op("Transpose", graph.op("BatchNormalization", signal, *statistics), perm=[0, 2, 1])
    return graph.linear(_swish(graph, signal), f"{name}.pointwise_conv2")


def _conformer_layer(weights: Path, number: int, threads: int) -> Session:
    """Each layer is a session of its own, so that loading never holds two copies of the whole model."""
    graph, layer = GraphBuilder(weights), f"encoder.layers.{number}"
    signal = graph.input("signal")
    for norm, part, block in (
        ("norm_feed_forward1", "feed_forward1", _half_feed_forward),
        ("norm_self_att", "self_attn", _relative_attention),
        ("norm_conv", "conv", _convolution),
        ("norm_feed_forward2", "feed_forward2", _half_feed_forward),
    ):
        signal = graph.op("Add", signal, block(graph, graph.norm(signal, f"{layer}.{norm}"), f"{layer}.{part}"))
    return graph.session([graph.norm(signal, f"{layer}.norm_out")], threads)


def _predictor(weights: Path, layers: int, threads: int) -> Session:
    """One step of the LSTM. It gives the prediction, and then each layer's output and cell."""
    graph = GraphBuilder(weights)
    signal, states = graph.input("embedded"), []
    for layer in range(layers):
        inputs = (("ih", signal), ("hh", graph.input(f"state{2 * layer}")))
        sums = [
            graph.op(
                "Add",
                graph.product(each, graph.weight(f"decoder.lstm.weight_{part}_l{layer}")),
                graph.weight(f"decoder.lstm.bias_{part}_l{layer}"),
            )
            for part, each in inputs
        ]
        gates = graph.op("Reshape", graph.op("Add", *sums), np.array([4, -1]))
        admit, forget, fresh, emit = (
            graph.op(squash, graph.op("Gather", gates, np.array([row])))
            for row, squash in enumerate(("Sigmoid", "Sigmoid", "Tanh", "Sigmoid"))
        )
        kept = graph.op("Mul", forget, graph.input(f"state{2 * layer + 1}"))
        cell = graph.op("Add", kept, graph.op("Mul", admit, fresh))
        signal = graph.op("Mul", emit, graph.op("Tanh", cell))
        states += [signal, cell]
    return graph.session([graph.linear(signal, "decoder.decoder_projector"), *states], threads)


def _joiner(weights: Path, threads: int) -> Session:
    graph = GraphBuilder(weights)
    joined = graph.op("Add", graph.linear(graph.input("frame"), "encoder_projector"), graph.input("prediction"))
    return graph.session([graph.linear(graph.op("Relu", joined), "joint.head")], threads)


class ParakeetNetwork:
    def __init__(self, weights: Path, config: Mapping[str, Any], threads: int) -> None:
        encoder = config["encoder_config"]
        self._heads, self._state_count = encoder["num_attention_heads"], 2 * config["num_decoder_layers"]
        self._bands = slaney_bands(encoder["num_mel_bins"], _FFT_SIZE)
        self._tokens = GraphBuilder(weights).weight("decoder.embedding.weight")
        self._subsampler = _subsampler(weights, threads)
        self._layers = [_conformer_layer(weights, number, threads) for number in range(encoder["num_hidden_layers"])]
        self._predictor = _predictor(weights, config["num_decoder_layers"], 1)
        self._joiner = _joiner(weights, 1)

    def _features(self, audio: Samples) -> Samples:
        emphasized = np.pad(np.append(audio[:1], audio[1:] - _PREEMPHASIS * audio[:-1]), WINDOW_SAMPLES // 2)
        frames = sliding_window_view(emphasized, WINDOW_SAMPLES)[::HOP_SAMPLES][: len(audio) // HOP_SAMPLES]
        levels = np.log(np.abs(np.fft.rfft(frames * _WINDOW, _FFT_SIZE)) ** 2 @ self._bands.T + _LOG_FLOOR)
        return np.asarray((levels - levels.mean(0)) / (levels.std(0, ddof=1) + 1e-5), np.float32)

    def hear(self, audio: Samples) -> Samples:
        """One row for each FRAME_S."""
        (signal,) = self._subsampler.run(None, {"bands": self._features(audio)[None, None]})
        _, count, width = signal.shape
        angles = np.arange(count - 1, -count, -1)[:, None] * 10_000 ** (-np.arange(0, width, 2) / width)
        picks = count - 1 - np.arange(count, dtype=np.int32)[:, None] + np.arange(count, dtype=np.int32)
        inputs = {
            "distances": np.stack([np.sin(angles), np.cos(angles)], 2).reshape(1, -1, width).astype(np.float32),
            "picks": np.tile(picks, (1, self._heads, 1, 1)),
        }
        for layer in self._layers:
            (signal,) = layer.run(None, inputs | {"signal": signal})
        return np.asarray(signal[0])

    def predict(self, token: int, states: list[Samples] | None) -> tuple[Samples, list[Samples]]:
        embedded = self._tokens[token][None]
        states = states or [np.zeros_like(embedded)] * self._state_count
        inputs = {f"state{number}": each for number, each in enumerate(states)}
        prediction, *states = self._predictor.run(None, inputs | {"embedded": embedded})
        return prediction, states

    def join(self, frame: Samples, prediction: Samples) -> Samples:
        """The scores of the tokens, followed by those of the durations."""
        return np.asarray(self._joiner.run(None, {"frame": frame[None], "prediction": prediction})[0][0])

"""Kyutai's Mimi encoder, rewritten to stream, with its costly first stages thinned by least squares."""

import argparse
import itertools
import math
import random
from pathlib import Path

import numpy as np
import scipy.linalg
import soundfile
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu
from transformers import MimiModel
from transformers.audio_utils import mel_filter_bank

from training.corpus import read_training_corpus
from training.features import BULK_STEPS
from training.four_bits import Product, round_products
from training.layers import Past, export, windows
from voiceveil.dsp.frames import FRAME_SAMPLES, RATE_HZ, STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner

# Channels kept of Mimi's 64, 128 and 256, as (in the residual path, inside its block).
KEPT_CHANNELS = ((24, 12), (64, 32), (160, 80))
WIDEST_RANK = 256
ATTENDED_STEPS = 40
MEL_BANDS = 40
WIDTH = 512


def elu(signal: Tensor) -> Tensor:
    """Written out, because onnxruntime's own takes twice as long."""
    return torch.maximum(signal, signal.clamp(max=0).exp() - 1)


class Convolution(nn.Module):
    def __init__(self, source: nn.Conv1d) -> None:
        super().__init__()
        self.size, self.stride = source.kernel_size[0], source.stride[0]
        self.product = Product(source.weight.permute(2, 1, 0).flatten(0, 1).clone())
        self.axes: nn.Module = nn.Identity()
        self.bias = nn.Parameter(source.bias.clone())

    def forward(self, signal: Tensor, past: Past) -> Tensor:
        return self.axes(self.product(windows(signal, past, self.size, self.stride))) + self.bias

    def refit(self, signals: list[Tensor], targets: list[Tensor]) -> None:
        """Solves for the weights that best give `targets` from `signals`."""
        gram = cross = 0
        for signal, target in zip(signals, targets, strict=True):
            rows = nn.functional.pad(windows(signal, Past(), self.size, self.stride), (0, 1), value=1).double()
            gram, cross = gram + rows.T @ rows, cross + rows.T @ target.double()
        # Damping keeps the weights small, so that int8 rounding is not amplified.
        damping = 1e-4 * (gram.diag() - gram[-1] ** 2 / gram[-1, -1])[:-1].mean()
        solution = torch.linalg.solve(gram + damping * torch.eye(len(gram)), cross).float()
        self.product.weight.data, self.bias.data = solution[:-1], solution[-1]


def _telling_channels(signals: list[Tensor], count: int) -> Tensor:
    """The channels from which the others are best predicted."""
    rows = torch.cat(signals)
    rows = rows[:: max(1, len(rows) // 40_000)]
    return torch.from_numpy(scipy.linalg.qr(rows - rows.mean(0), mode="r", pivoting=True)[1][:count]).long()


class Spectrum(nn.Module):
    """Log mel bands of every 10 ms, which give the classifier finer timing than Mimi's 40 ms."""

    def __init__(self) -> None:
        super().__init__()
        size, bins = 2 * FRAME_SAMPLES, 160
        basis = torch.fft.rfft(torch.diag(torch.hann_window(size)))[:, :bins]
        bands = torch.from_numpy(mel_filter_bank(size // 2 + 1, MEL_BANDS, 50, 7600, RATE_HZ)).float()[:bins]
        self.basis, self.bands = torch.cat([basis.real, basis.imag], 1), torch.cat([bands, bands])

    def forward(self, audio: Tensor, past: Past) -> Tensor:
        parts = windows(audio, past, 2 * FRAME_SAMPLES, FRAME_SAMPLES) @ self.basis
        return torch.log((parts * parts) @ self.bands + 1e-4).reshape(-1, 4 * MEL_BANDS)


class Ear(nn.Module):
    """Audio to Mimi's convolutional features beside the mel bands."""

    def __init__(self, mimi: MimiModel) -> None:
        super().__init__()
        modules = mimi.encoder.encoder_seanet.modules()
        first, *middle, last = (Convolution(module) for module in modules if isinstance(module, nn.Conv1d))
        self.first, self.last, self.spectrum = first, last, Spectrum()
        self.stages = nn.ModuleList(nn.ModuleList(middle[start : start + 3]) for start in range(0, len(middle), 3))

    def forward(self, audio: Tensor, past: Past) -> Tensor:
        signal = self.first(audio, past)
        for inner, outer, down in self.stages:
            signal = down(elu(signal + outer(elu(inner(elu(signal), past)), past)), past)
        return torch.cat([self.last(elu(signal), past), self.spectrum(audio, past)], -1)

    def thin(self, clips: list[Tensor]) -> None:
        """Drops channels stage by stage, and refits each layer to what the whole network computed there."""

        def run(layer: Convolution, signals: list[Tensor]) -> list[Tensor]:
            return [layer(signal, Past()) for signal in signals]

        def activate(signals: list[Tensor]) -> list[Tensor]:
            return [elu(signal) for signal in signals]

        entry, thin_input, whole = self.first, clips, run(self.first, clips)
        for (inner, outer, down), (path_count, inner_count) in zip(self.stages, KEPT_CHANNELS, strict=False):
            hidden = run(inner, activate(whole))
            summed = [a + b for a, b in zip(whole, run(outer, activate(hidden)), strict=True)]
            path = _telling_channels(activate(summed), path_count)
            inside = _telling_channels(activate(hidden), inner_count)
            entry.refit(thin_input, [signal[:, path] for signal in whole])
            thin = run(entry, thin_input)
            inner.refit(activate(thin), [signal[:, inside] for signal in hidden])
            thin_hidden = activate(run(inner, activate(thin)))
            outer.refit(thin_hidden, [a[:, path] - b for a, b in zip(summed, thin, strict=True)])
            thin_input = [elu(a + b) for a, b in zip(thin, run(outer, thin_hidden), strict=True)]
            entry, whole = down, run(down, activate(summed))
        entry.refit(thin_input, whole)


def factor_widest(ear: Ear, clips: list[Tensor]) -> None:
    """Two thirds of the ear's weights are in one matrix, whose outputs lie close to a small subspace."""
    widest, outputs = ear.stages[-1][-1], []
    hook = widest.product.register_forward_hook(lambda _product, _inputs, output: outputs.append(output))
    for clip in clips:
        ear(clip, Past())
    hook.remove()
    axes = torch.linalg.svd(torch.cat(outputs), full_matrices=False).Vh[:WIDEST_RANK]
    widest.product, widest.axes = Product(widest.product.weight @ axes.T), Product(axes, may_round=False)


class Layer(nn.Module):
    """One of Mimi's transformer layers, attending to the last 1.6 s."""

    def __init__(self, source: nn.Module) -> None:
        super().__init__()
        attention = source.self_attn
        self.norms = nn.ModuleList([source.input_layernorm, source.post_attention_layernorm])
        projections = [attention.q_proj.weight / 8, attention.k_proj.weight, attention.v_proj.weight]
        self.project = Product(torch.cat(projections).T)
        self.merge = Product(attention.o_proj.weight.T * source.self_attn_layer_scale.scale)
        self.widen = Product(source.mlp.fc1.weight.T)
        self.narrow = Product(source.mlp.fc2.weight.T * source.mlp_layer_scale.scale)

    def forward(self, signal: Tensor, past: Past, cosine: Tensor, sine: Tensor, slot: Tensor) -> Tensor:
        steps = int(signal.shape[0])
        heads = self.project(self.norms[0](signal)).reshape(steps, 24, 64).transpose(0, 1)
        turned, value = heads.split([16, 8])
        query, key = (turned * cosine + turned.roll(32, -1) * sine).split(8)
        if steps == 1:
            # Keys carry their positions, so their order is free, and a ring saves moving them all at each step.
            keys, values = (past.overwrite(rows, ATTENDED_STEPS, slot) for rows in (key, value))
            scores = query @ keys.transpose(1, 2)
        else:
            keys, values = (past.extend(rows, ATTENDED_STEPS - 1) for rows in (key, value))
            ahead = torch.arange(steps + ATTENDED_STEPS - 1) - torch.arange(steps)[:, None]
            scores = query @ keys.transpose(1, 2) + torch.where((ahead >= 0) & (ahead < ATTENDED_STEPS), 0.0, -1e9)
        heard = scores.softmax(-1) @ values
        signal = signal + self.merge(heard.transpose(0, 1).reshape(steps, WIDTH))
        return signal + self.narrow(gelu(self.widen(self.norms[1](signal))))


class Context(nn.Module):
    """Some transformer layers. The outputs of those in `tapped` go in front of the features that came in."""

    def __init__(self, layers: nn.ModuleList, tapped: tuple[int, ...], replace_input: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(layer) for layer in layers)
        self.tapped, self.replace_input = tapped, replace_input
        self.speeds = (10_000 ** -(torch.arange(32) / 32)).repeat(2)
        self.signs = torch.tensor([-1.0, 1.0]).repeat_interleave(32)

    def forward(self, features: Tensor, past: Past) -> Tensor:
        angles = past.take(1, 64) + torch.arange(1, int(features.shape[0]) + 1)[:, None] * self.speeds
        # Wrapped, so that the rotary positions keep their precision in a stream that lasts for weeks.
        past.following.append(torch.fmod(angles[-1:], 2 * math.pi))
        past.following.append(slot := torch.fmod(past.take(1) + 1, ATTENDED_STEPS))
        cosine, sine = angles.cos(), angles.sin() * self.signs
        signal, outputs = features[:, :WIDTH], [features[:, WIDTH:] if self.replace_input else features]
        for index, layer in enumerate(self.layers):
            signal = layer(signal, past, cosine, sine, slot)
            if index in self.tapped:
                outputs.insert(0, signal)
        return torch.cat(outputs, -1)


def build(mimi: MimiModel, clips: list[Tensor]) -> dict[str, nn.Module]:
    """In three parts, which keeps each file small."""
    ear = Ear(mimi)
    ear.thin(clips)
    layers = mimi.encoder.encoder_transformer.layers
    return {"ear": ear, "lower": Context(layers[:4], (3,), True), "upper": Context(layers[4:], (1, 3), False)}


def calibration_clips(speech: list[Path], count: int) -> list[Tensor]:
    utterances = read_training_corpus(speech)
    random.Random(0).shuffle(utterances)
    recordings = (soundfile.read(utterance.path, dtype="float32") for utterance in utterances)
    conditioned = (conditioner(rate).process(audio) for audio, rate in recordings)
    clips = (audio[: 2 * RATE_HZ, None] for audio in conditioned if len(audio) >= 2 * RATE_HZ)
    return [torch.from_numpy(np.array(clip)) for clip in itertools.islice(clips, count)]


def export_parts(parts: dict[str, nn.Module], steps: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    example = torch.zeros(steps * STEP_SAMPLES, 1)
    for name, part in parts.items():
        export(part, example, folder / f"{name}.onnx", keep_float=("first", "spectrum", "axes"))
        example = part(example, Past())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    clips = calibration_clips(args.speech, 150)
    parts = build(MimiModel.from_pretrained("kyutai/mimi").requires_grad_(False), clips[:50])
    # The classifier learns from the int8 copy, which is the quicker one over many steps at once.
    export_parts(parts, BULK_STEPS, args.work / "bulk")
    factor_widest(parts["ear"], clips)
    signals = clips
    for part in parts.values():
        signals = round_products(part, lambda part=part, signals=signals: [part(each, Past()) for each in signals])
    export_parts(parts, 1, args.work / "assets")


if __name__ == "__main__":
    main()

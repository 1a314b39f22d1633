"""Kyutai's Mimi encoder, rewritten to stream, with its costly first stages thinned by least squares."""

import argparse
import itertools
import random
from pathlib import Path

import numpy as np
import scipy.linalg
import soundfile
import torch
from torch import Tensor, nn
from transformers import MimiModel
from transformers.audio_utils import mel_filter_bank

from training.context import Context
from training.corpus import read_training_corpus
from training.features import BULK_STEPS
from training.four_bits import Product, round_products
from training.layers import Past, export, windows
from voiceveil.dsp.frames import FRAME_SAMPLES, RATE_HZ, STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner

# Channels kept of Mimi's 64, 128 and 256, as (in the residual path, inside its block).
KEPT_CHANNELS = ((24, 12), (64, 32), (160, 80))
WIDEST_RANK = 256
MEL_BANDS = 40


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
        self.basis = nn.Buffer(torch.cat([basis.real, basis.imag], 1), persistent=False)
        self.bands = nn.Buffer(torch.cat([bands, bands]), persistent=False)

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


def calibration_clips(speech: list[Path], count: int) -> list[Tensor]:
    utterances = read_training_corpus(speech)
    random.Random(0).shuffle(utterances)
    recordings = (soundfile.read(utterance.path, dtype="float32") for utterance in utterances)
    conditioned = (conditioner(rate).process(audio) for audio, rate in recordings)
    clips = (audio[: 2 * RATE_HZ, None] for audio in conditioned if len(audio) >= 2 * RATE_HZ)
    return [torch.from_numpy(np.array(clip)) for clip in itertools.islice(clips, count)]


def export_parts(parts: dict[str, nn.Module], steps: int, folder: Path) -> None:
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
    mimi = MimiModel.from_pretrained("kyutai/mimi").requires_grad_(False)
    parts = {"ear": Ear(mimi), "context": Context(mimi)}
    parts["ear"].thin(clips[:50])
    # The classifier learns from the int8 copy, which is the quicker one over many steps at once.
    export_parts(parts, BULK_STEPS, args.work / "bulk")
    factor_widest(parts["ear"], clips)
    signals = clips
    for part in parts.values():
        signals = round_products(part, lambda part=part, signals=signals: [part(each, Past()) for each in signals])
    export_parts(parts, 1, args.work / "assets")


if __name__ == "__main__":
    main()

"""Layers for the networks that judge a whole stretch of sound at once, and their export to ONNX."""

from pathlib import Path

import torch
from torch import Tensor, nn


def stacked(signal: Tensor, count: int) -> Tensor:
    """(batch, time, channels) with each `count` frames side by side."""
    length = signal.shape[1] // count
    return signal[:, : length * count].reshape(signal.shape[0], length, count * signal.shape[2])


class Dilated(nn.Module):
    """A residual convolution over three frames that lie `spacing` apart, as one matrix product."""

    def __init__(self, width: int, spacing: int, inner: int) -> None:
        super().__init__()
        self.spacing, self.norm = spacing, nn.LayerNorm(width)
        self.gather, self.scatter = nn.Linear(3 * width, inner), nn.Linear(inner, width)

    def forward(self, signal: Tensor) -> Tensor:
        step = self.spacing
        padded = nn.functional.pad(self.norm(signal), (0, 0, step, step))
        around = torch.cat([padded[:, : -2 * step], padded[:, step:-step], padded[:, 2 * step :]], 2)
        return signal + self.scatter(torch.relu(self.gather(around)))


class Pooling(nn.Module):
    """The mean and the deviation over time, under weights that each channel learns."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.Sequential(nn.Linear(width, 48), nn.Tanh(), nn.Linear(48, width))

    def forward(self, signal: Tensor) -> Tensor:
        weights = self.attention(signal).softmax(1)
        mean = (weights * signal).sum(1)
        return torch.cat([mean, ((weights * signal**2).sum(1) - mean**2).clamp(min=1e-4).sqrt()], 1)


def export_whole(network: nn.Module, example: Tensor, path: Path, names: tuple[str, str]) -> None:
    """Writes a model that takes (batch, time, channels) of any batch and time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        network.eval(),
        (example,),
        path,
        input_names=names[:1],
        output_names=names[1:],
        dynamic_axes={names[0]: {0: "batch", 1: "time"}, names[1]: {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )

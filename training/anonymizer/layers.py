"""Causal layers that keep their past in explicit tensors, and their export to ONNX."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn


class Past:
    """Hands each layer its stored tensor in call order, and collects the next ones.

    Given no tensors it hands out zeros, which is how both training and a new stream begin.
    """

    def __init__(self, stored: Iterable[Tensor] = ()) -> None:
        self._stored = iter(stored)
        self.following: list[Tensor] = []

    def take(self, *shape: int, device: torch.device | None = None) -> Tensor:
        stored = next(self._stored, None)
        return torch.zeros(shape, device=device) if stored is None else stored

    def extend(self, rows: Tensor, count: int) -> Tensor:
        """`rows` (..., time, channels) behind the `count` rows that came before them."""
        joined = torch.cat([self.take(*rows.shape[:-2], count, rows.shape[-1], device=rows.device), rows], -2)
        self.following.append(joined[..., -count:, :])
        return joined


class Block(nn.Module):
    """A causal depthwise convolution and a gated feed-forward layer, on (batch, time, channels)."""

    def __init__(self, width: int, size: int, dropout: float) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(size, width) * 0.3)
        self.norm = nn.LayerNorm(width)
        self.widen = nn.Linear(width, 3 * width)
        self.narrow = nn.Linear(3 * width // 2, width)
        self.dropout = nn.Dropout(dropout)
        self.taps.data[-1] += 1

    def forward(self, signal: Tensor, past: Past) -> Tensor:
        joined = past.extend(signal, len(self.taps) - 1)
        # The same sum in three ways. For one step, onnxruntime's grouped convolution costs more than the products.
        if torch.jit.is_tracing() and signal.shape[1] == 1:
            mixed = (joined * self.taps).sum(1, keepdim=True)
        elif torch.jit.is_tracing():
            spans = torch.arange(int(signal.shape[1]))[:, None] + torch.arange(len(self.taps))
            mixed = (joined[:, spans] * self.taps).sum(2)
        else:
            filters = self.taps.T[:, None]
            mixed = nn.functional.conv1d(joined.transpose(1, 2), filters, groups=len(filters)).transpose(1, 2)
        value, gate = self.widen(self.norm(mixed)).split(3 * self.taps.shape[1] // 2, -1)
        return signal + self.dropout(self.narrow(value * nn.functional.silu(gate)))


class _Step(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, signal: Tensor, *stored: Tensor) -> tuple[Tensor, ...]:
        past = Past(stored)
        return self.network(signal, past), *past.following


@torch.no_grad()
def export(network: nn.Module, example: Tensor, path: Path, keep_float: tuple[str, ...] = ()) -> None:
    """Writes one step as an int8 model: (input, past...) to (output, next past...), all of fixed shape."""
    path.parent.mkdir(parents=True, exist_ok=True)
    step = _Step(network).eval()
    results = step(example)
    stored = [torch.zeros_like(tensor) for tensor in results[1:]]
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder) / "float.onnx"
        torch.onnx.export(
            step,
            (example, *stored),
            exact,
            input_names=["input", *(f"past_{index}" for index in range(len(stored)))],
            output_names=["output", *(f"next_{index}" for index in range(len(stored)))],
            opset_version=17,
            dynamo=False,
        )
        model = onnx.load(exact)
        for port, result in zip(model.graph.output, results, strict=True):
            port.CopyFrom(onnx.helper.make_tensor_value_info(port.name, onnx.TensorProto.FLOAT, result.shape))
        names = [node.name for node in model.graph.node]
        quantize_dynamic(
            model,
            path,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            weight_type=QuantType.QInt8,
            nodes_to_exclude=[name for name in names if set(name.split("/")) & set(keep_float)],
        )

"""Reads the anonymizer's four models back from ONNX, so that training can go on from any set of them."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from transformers import MimiConfig, MimiModel

from training.backbone import Ear
from training.classifier import Classifier
from training.context import Context
from training.four_bits import Product
from training.voice import Voice


def _matrix(node: onnx.NodeProto, stored: dict[str, np.ndarray]) -> np.ndarray:
    """(inputs, outputs), with the rounding that the export gave it."""
    values = stored[node.input[1]]
    if node.op_type == "MatMulNBits":
        steps = np.stack([values & 15, values >> 4], -1).reshape(*values.shape[:2], -1) - 8.0
        return (steps * stored[node.input[2]].reshape(*values.shape[:2], 1)).reshape(len(values), -1).T
    if node.op_type == "MatMulInteger":
        name = node.input[1].removesuffix("_quantized")
        return (values.astype(float) - stored[f"{name}_zero_point"]) * stored[f"{name}_scale"]
    return values


def _load(network: nn.Module, path: Path) -> nn.Module:
    """The weights take the shapes that the file gives them, since the ear was thinned."""
    graph = onnx.load(path).graph
    by_port = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    stored = {name.removeprefix("network."): values for name, values in by_port.items()}
    for node in graph.node:
        if node.op_type.startswith("MatMul") and node.input[1] in by_port:
            layer, matrix = ".".join(node.name.split("/")[2:-1]), _matrix(node, by_port)
            is_linear = isinstance(network.get_submodule(layer), nn.Linear)
            stored[f"{layer}.weight" if layer else "embedding"] = matrix.T if is_linear else matrix
    tensors: dict[str, Tensor] = network.state_dict(keep_vars=True)
    for name, tensor in tensors.items():
        tensor.data = torch.tensor(stored[name], dtype=torch.float32).contiguous()
    return network.requires_grad_()


def recover(folder: Path) -> nn.ModuleDict:
    mimi = MimiModel(MimiConfig()).requires_grad_(False)
    networks = {"ear": Ear(mimi), "context": Context(mimi), "classifier": Classifier(), "voice": Voice()}
    networks["ear"].stages[-1][-1].axes = Product(torch.empty(0), may_round=False)
    return nn.ModuleDict({name: _load(network, folder / f"{name}.onnx") for name, network in networks.items()})

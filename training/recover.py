"""Makes checkpoints of the shipped classifier and voice model, so that training can go on from them."""

import argparse
import shutil
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor

from training.classifier import Classifier
from training.descent import save
from training.voice import Voice
from voiceveil.models.runtime import ASSETS


def _matrix(node: onnx.NodeProto, stored: dict[str, np.ndarray]) -> np.ndarray:
    """(outputs, inputs), with the rounding that the export gave it."""
    values = stored[node.input[1]]
    if node.op_type == "MatMulNBits":
        steps = np.stack([values & 15, values >> 4], -1).reshape(*values.shape[:2], -1) - 8.0
        return (steps * stored[node.input[2]].reshape(*values.shape[:2], 1)).reshape(len(values), -1)
    if node.op_type == "MatMulInteger":
        name = node.input[1].removesuffix("_quantized")
        values = (values.astype(float) - stored[f"{name}_zero_point"]) * stored[f"{name}_scale"]
    return values.T


def _weights(path: Path, wanted: dict[str, Tensor]) -> dict[str, Tensor]:
    graph = onnx.load(path).graph
    stored = {each.name.removeprefix("network."): onnx.numpy_helper.to_array(each) for each in graph.initializer}
    by_port = stored | {f"network.{name}": values for name, values in stored.items()}
    for node in graph.node:
        if node.op_type.startswith("MatMul"):
            layer, matrix = ".".join(node.name.split("/")[2:-1]), _matrix(node, by_port)
            stored |= {f"{layer}.weight": matrix} if layer else {"embedding": matrix.T}
    return {name: torch.tensor(stored[name], dtype=torch.float32).reshape(each.shape) for name, each in wanted.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a new folder")
    work = parser.parse_args().work
    (work / "bulk").mkdir(parents=True)
    for name in ("ear", "context"):
        shutil.copy(ASSETS / f"{name}.onnx", work / "bulk")
    for name, network in (("classifier", Classifier()), ("voice", Voice())):
        network.load_state_dict(_weights(ASSETS / f"{name}.onnx", network.state_dict()))
        save(network, 1, work / f"{name}.pt")


if __name__ == "__main__":
    main()

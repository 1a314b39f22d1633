"""The phone classifier and the voice model of voiceveil 0.2.0, read from their ONNX files into torch.

Training starts from them. They teach it how each voice sounds, so that voices and aliases stay the same people.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from training.anonymizer.networks import HEAD_WIDTH, Decoder, Trunk
from voiceveil.dsp.frames import FRAMES_PER_STEP

# Silence, and three states for each of 39 English phones.
STATE_COUNT, SILENCE = 118, 0
CANDIDATES = 4
# Its sound is most like the real one at this lag.
LAG_FRAMES = 5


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


def _weights(path: Path) -> dict[str, Tensor]:
    """By their names in torch. A matrix is (outputs, inputs), as in a linear layer."""
    graph = onnx.load(path).graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    weights = {name.removeprefix("network."): values for name, values in stored.items() if values.dtype == np.float32}
    for node in graph.node:
        if node.op_type.startswith("MatMul") and node.input[1] in stored:
            weights[".".join([*node.name.split("/")[2:-1], "weight"])] = _matrix(node, stored).T
    return {name: torch.tensor(values, dtype=torch.float32).contiguous() for name, values in weights.items()}


def reference_voice(folder: Path) -> tuple[Tensor, Decoder]:
    """The embedding of each state, and the decoder."""
    weights, decoder = _weights(folder / "voice.onnx"), Decoder()
    decoder.load_state_dict({name: weights[name] for name in decoder.state_dict()})
    return weights["weight"].T, decoder


def reference_classifier(folder: Path) -> tuple[Trunk, nn.Linear]:
    """Its last layer gives the scores of four frames' states, which run LAG_FRAMES behind the audio."""
    weights = _weights(folder / "classifier.onnx")
    trunk, last = Trunk(), nn.Linear(HEAD_WIDTH, FRAMES_PER_STEP * STATE_COUNT)
    trunk.load_state_dict({name: weights[name] for name in trunk.state_dict()})
    last.load_state_dict({name: weights[f"exit.{name}"] for name in last.state_dict()})
    return trunk, last

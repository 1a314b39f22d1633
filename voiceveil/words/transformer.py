"""Builds an int8 ONNX graph from a transformer's published weights, with neither torch nor a converted copy."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors
from numpy.typing import NDArray

from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.models.runtime import Session, new_session

_CONTRIB = "com.microsoft"
_BLOCK = 128


class GraphBuilder:
    """Values are named by strings, and weights by their names in the safetensors file."""

    def __init__(self, weights: Path) -> None:
        try:
            self._weights: Any = safetensors.safe_open(weights, "np")
        except safetensors.SafetensorError as error:
            raise UserError(f"{weights} is damaged. Delete it, and download the model again.") from error
        self._path, self._names, self._numbers = weights, set(self._weights.keys()), itertools.count()  # type: ignore[no-untyped-call]
        self._model = onnx.helper.make_model(
            onnx.GraphProto(name="transformer"),
            opset_imports=[onnx.helper.make_opsetid("", 20), onnx.helper.make_opsetid(_CONTRIB, 1)],
            ir_version=10,
        )

    def weight(self, name: str) -> Samples:
        if name not in self._names:
            raise UserError(f"{self._path} is another kind of model: it has no {name}. See docs/words.md.")
        return np.asarray(self._weights.get_tensor(name), np.float32)

    def input(self, name: str, dtype: type = np.float32) -> str:
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, None))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant{next(self._numbers)}"
        self._model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = f"value{next(self._numbers)}"
        self._model.graph.node.append(onnx.helper.make_node(kind, names, [output], **attributes))
        return output

    def product(self, signal: str, matrix: Samples) -> str:
        """Weights and signal are scaled block by block, since a few of a transformer's channels dwarf the rest."""
        blocks = matrix.reshape(len(matrix), -1, _BLOCK)
        scales = np.abs(blocks).max(2, keepdims=True) / 127 + np.float32(1e-12)
        codes = (blocks / scales + np.float32(128.5)).astype(np.uint8)
        layout = {"K": matrix.shape[1], "N": len(matrix), "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        return self.op("MatMulNBits", signal, codes, scales[..., 0], domain=_CONTRIB, **layout)

    def linear(self, signal: str, name: str) -> str:
        product = self.product(signal, self.weight(f"{name}.weight"))
        return self.op("Add", product, self.weight(f"{name}.bias")) if f"{name}.bias" in self._names else product

    def by_head(self, signal: str, heads: int) -> str:
        """From (1, positions, width) to (1, heads, positions, width / heads)."""
        return self.op("Transpose", self.op("Reshape", signal, np.array([1, 0, heads, -1])), perm=[0, 2, 1, 3])

    def joined_heads(self, signal: str) -> str:
        return self.op("Reshape", self.op("Transpose", signal, perm=[0, 2, 1, 3]), np.array([1, 0, -1]))

    def norm(self, signal: str, name: str, epsilon: float = 1e-5) -> str:
        weights = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", signal, *weights, epsilon=epsilon)

    def feed_forward(self, signal: str, first: str, second: str) -> str:
        return self.linear(self.op("Gelu", self.linear(signal, first)), second)

    def attention(self, signal: str, names: list[str], heads: int) -> str:
        """Of every position to every other. `names` are the layers for query, key, value and output."""
        parts = [self.linear(signal, name) for name in names[:3]]
        return self.linear(self.op("MultiHeadAttention", *parts, domain=_CONTRIB, num_heads=heads), names[3])

    def session(self, outputs: list[str], threads: int) -> Session:
        for name in outputs:
            self._model.graph.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
        return new_session(self._model.SerializeToString(), threads)

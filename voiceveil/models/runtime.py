"""Runs a streaming ONNX model, one step at a time, on one thread."""

import functools
import os
from pathlib import Path

import numpy as np

from voiceveil.dsp.graph import Samples

# onnxruntime reads this once, on import. Without it, it reports usage over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

ASSETS = Path(__file__).parents[1] / "assets"


@functools.cache
def _session(path: Path) -> onnxruntime.InferenceSession:
    """One copy of the weights serves every stream."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class StreamingModel:
    """A model of the form (input, past...) to (output, next past...), with fixed shapes and a past of zeros."""

    def __init__(self, path: Path) -> None:
        self._session = _session(path)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        self._input = np.zeros(inputs[0].shape, np.float32)
        self._output = np.zeros(outputs[0].shape, np.float32)
        # Two sets of buffers take turns as the past and the next past, so a step copies neither.
        self._pasts = [[np.zeros(port.shape, np.float32) for port in inputs[1:]] for _ in range(2)]
        self._bindings = []
        for past, following in (self._pasts, self._pasts[::-1]):
            binding = self._session.io_binding()
            for port, array in zip(inputs, [self._input, *past], strict=True):
                binding.bind_input(port.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
            for port, array in zip(outputs, [self._output, *following], strict=True):
                binding.bind_output(port.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
            self._bindings.append(binding)

    def step(self, values: Samples) -> Samples:
        self._input[...] = values.reshape(self._input.shape)
        self._session.run_with_iobinding(self._bindings[0])
        self._bindings.reverse()
        return self._output.copy()

    def reset(self) -> None:
        for array in (self._input, self._output, *self._pasts[0], *self._pasts[1]):
            array.fill(0)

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
    # Without this, int8 sums overflow on x86 CPUs that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class StreamingModel:
    """A model of the form (input, past...) to (output, next past...), with fixed shapes and a past of zeros."""

    def __init__(self, path: Path) -> None:
        self._session = _session(path)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        self._input = np.zeros(inputs[0].shape, np.float32)
        self._output = np.zeros(outputs[0].shape, np.float32)
        # Each next past is computed from a joined copy of its past, or changes one row of it, so both share a buffer.
        self._past = [np.zeros(port.shape, np.float32) for port in inputs[1:]]
        self._binding = self._session.io_binding()
        for port, array in zip(inputs, [self._input, *self._past], strict=True):
            self._binding.bind_input(port.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
        for port, array in zip(outputs, [self._output, *self._past], strict=True):
            self._binding.bind_output(port.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)

    def step(self, values: Samples) -> Samples:
        self._input[...] = values.reshape(self._input.shape)
        self._session.run_with_iobinding(self._binding)
        return self._output.copy()

    def reset(self) -> None:
        for array in (self._input, self._output, *self._past):
            array.fill(0)

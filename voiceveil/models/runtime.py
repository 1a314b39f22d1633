"""Loads ONNX models, and runs the streaming ones a step at a time."""

import functools
import os
from pathlib import Path
from typing import TypeAlias

import numpy as np

from voiceveil.dsp.graph import Samples

# onnxruntime reads this once, on import. Without it, it reports usage over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

ASSETS = Path(__file__).parents[1] / "assets"
Session: TypeAlias = onnxruntime.InferenceSession


@functools.cache
def load_model(path: Path) -> Session:
    """One copy of the weights serves every stream."""
    return new_session(path)


def new_session(model: Path | bytes, threads: int = 1) -> Session:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 4  # errors arrive as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Without this, int8 sums overflow on x86 CPUs that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return Session(model, options, providers=["CPUExecutionProvider"])


class StreamingModel:
    """A model of the form (input, past...) to (output, next past...), with fixed shapes and a past of zeros."""

    def __init__(self, path: Path) -> None:
        self._session = load_model(path)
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

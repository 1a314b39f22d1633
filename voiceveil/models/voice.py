"""The voice model: content codes and a voice's traits in, the vocoder's parameters out."""

import functools

import numpy as np

from voiceveil.dsp.graph import Samples
from voiceveil.dsp.vocoder import PARAMETER_COUNT
from voiceveil.models.runtime import ASSETS, StreamingModel


@functools.cache
def _tables() -> list[Samples]:
    with np.load(ASSETS / "traits.npz") as stored:
        return [stored[name].astype(np.float32) for name in ("biases", "exits")]


@functools.lru_cache(32)
def _weights_of(traits: tuple[float, ...]) -> tuple[Samples, Samples, Samples]:
    """The network's biases, and the matrix and the offset that turn its output into parameters."""
    biases, exits = (np.tensordot(np.array(traits, np.float32), table, 1) for table in _tables())
    return biases, np.concatenate([np.eye(PARAMETER_COUNT, dtype=np.float32), exits[:-1]]), exits[-1]


class VoiceModel:
    def __init__(self) -> None:
        self._network = StreamingModel(ASSETS / "voice.onnx")

    def step(self, codes: Samples, traits: tuple[float, ...]) -> Samples:
        """The network gives its first reader's parameters, and beside them the layer that other voices draw on."""
        biases, matrix, offset = _weights_of(traits)
        parameters: Samples = self._network.step(np.concatenate([codes.ravel(), biases])) @ matrix + offset
        if not np.isfinite(parameters).all():
            raise FloatingPointError("the voice model gave a value that is not a number")
        return parameters

    def reset(self) -> None:
        self._network.reset()

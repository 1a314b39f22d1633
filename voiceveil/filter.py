"""The graph of each level, for streams and for whole recordings."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from voiceveil.dsp.frames import RATE_HZ
from voiceveil.dsp.graph import Chain, Mute, Node, Paced, Samples, silence
from voiceveil.dsp.leveller import OffsetBlocker, conditioner
from voiceveil.dsp.limiter import Limiter
from voiceveil.dsp.masker import Masker
from voiceveil.dsp.resample import Resampler
from voiceveil.levels import DEFAULT_LEVEL, check_level
from voiceveil.models.anonymizer import Anonymizer
from voiceveil.voices import DEFAULT_VOICE, VOICES, check_voice

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 8_000, 192_000
MOST_CHANNELS = 64
_LARGEST_SAMPLE = 1e10


def _graph(level: str, voice: str, rate_hz: int) -> Node:
    if level == "veil":
        anonymizer = Anonymizer(VOICES[voice])
        return Paced(Chain(conditioner(rate_hz), anonymizer, Resampler(RATE_HZ, rate_hz), Limiter(rate_hz)))
    if level == "mask":
        return Chain(OffsetBlocker(rate_hz), Masker(rate_hz), Limiter(rate_hz))
    return Mute()


def _as_samples(audio: ArrayLike) -> Samples:
    array = np.asarray(audio)
    if array.dtype.kind not in "fiu":
        raise ValueError(f"The audio holds {array.dtype}, not real numbers. Give an array of floats or integers.")
    if array.dtype.kind != "f":
        half_range = 2.0 ** (8 * array.itemsize - 1)
        array = array / half_range - (array.dtype.kind == "u")
    # One NaN would stay in every filter's memory for good.
    return np.where(np.abs(array) < np.float64(_LARGEST_SAMPLE), array, 0).astype(np.float32)


class Filter:
    """Filters one mono stream. The output does not depend on how the stream is cut into blocks."""

    def __init__(self, rate: int, level: str = DEFAULT_LEVEL, voice: str = DEFAULT_VOICE) -> None:
        if not LOWEST_RATE_HZ <= rate <= HIGHEST_RATE_HZ or rate != int(rate):
            raise ValueError(
                f"The sample rate is {rate} Hz. Resample to a whole number from {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ}."
            )
        self._graph = _graph(check_level(level), check_voice(voice), int(rate))
        self.delay_samples = round(self._graph.delay_s * rate)
        # Compiles the kernels and wakes the models, so that the first real block is on time.
        self._graph.process(silence(int(rate) // 20))
        self._graph.reset()

    def process(self, block: ArrayLike) -> Samples:
        """As many float32 samples as `block` has, `delay_samples` behind it."""
        samples = _as_samples(block)
        if samples.shape[1:] not in ((), (1,)) or samples.ndim == 0:
            raise ValueError(f"The block has the shape {samples.shape}, not (samples,). Use one Filter per channel.")
        output = self._graph.process(samples.reshape(-1))
        if not np.isfinite(output).all():
            raise FloatingPointError("the filter gave a value that is not a number")
        return output.reshape(samples.shape)

    def reset(self) -> None:
        """Forgets all audio, as for a new stream."""
        self._graph.reset()


def filter_aligned(blocks: Iterable[Samples], rate: int, channels: int, level: str, voice: str) -> Iterator[Samples]:
    """Filters (samples, channels) blocks, and takes the delay out: the output has the input's length and timing."""
    if not 1 <= channels <= MOST_CHANNELS:
        raise ValueError(f"The audio has {channels} channels. Give 1 to {MOST_CHANNELS}, shaped (samples, channels).")
    filters = [Filter(rate, level, voice) for _ in range(channels)]
    early = filters[0].delay_samples

    def run(block: Samples) -> Samples:
        nonlocal early
        output = np.stack([each.process(channel) for each, channel in zip(filters, block.T, strict=True)], 1)
        output, early = output[early:], max(0, early - len(output))
        return output

    yield from map(run, blocks)
    yield run(np.zeros((filters[0].delay_samples, channels), np.float32))


def anonymize(audio: ArrayLike, rate: int, level: str = DEFAULT_LEVEL, voice: str = DEFAULT_VOICE) -> Samples:
    """A whole recording, shaped (samples,) or (samples, channels), as float32 of the same shape and timing."""
    samples = _as_samples(audio)
    if samples.ndim not in (1, 2):
        raise ValueError(f"The audio has the shape {samples.shape}. Give (samples,) or (samples, channels).")
    columns = samples[:, None] if samples.ndim == 1 else samples
    blocks = np.array_split(columns, len(columns) // 48_000 + 1)
    return np.concatenate(list(filter_aligned(blocks, rate, columns.shape[1], level, voice))).reshape(samples.shape)

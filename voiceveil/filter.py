"""The graph of each level, for streams and for whole recordings."""

import functools
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from voiceveil.dsp.downmix import Downmix
from voiceveil.dsp.filterbank import to_model_rate
from voiceveil.dsp.frames import RATE_HZ
from voiceveil.dsp.graph import Chain, Mute, Node, Paced, Samples, silence
from voiceveil.dsp.leveller import OffsetBlocker, conditioner
from voiceveil.dsp.limiter import Limiter
from voiceveil.dsp.masker import Masker
from voiceveil.dsp.resample import Resampler
from voiceveil.errors import UserError
from voiceveil.keeps import check_keeps
from voiceveil.levels import DEFAULT_LEVEL, Level, check_level
from voiceveil.models.anonymizer import Anonymizer
from voiceveil.models.hub import EXTRA_ADVICE
from voiceveil.voices import DEFAULT_VOICE, Voice, check_voice, settled, voice_named
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import phrases_of

if TYPE_CHECKING:
    from voiceveil.words.reader import Reader
    from voiceveil.words.scribe import Scribe

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 8_000, 192_000
MOST_CHANNELS = 64
_LARGEST_SAMPLE = 1e10


def check_seed(seed: object) -> int | None:
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise UserError(f"The seed is {seed!r}. Give a whole number from 0 up, or None for a new draw.")
    return None if seed is None else int(seed)


def check_rate(rate: int) -> int:
    if not LOWEST_RATE_HZ <= rate <= HIGHEST_RATE_HZ or rate != int(rate):
        raise UserError(
            f"The sample rate is {rate} Hz. Resample to a whole number from {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ}."
        )
    return int(rate)


def as_samples(audio: ArrayLike) -> Samples:
    array = np.asarray(audio)
    if array.dtype.kind not in "fiu":
        raise UserError(f"The audio holds {array.dtype}, not real numbers. Give an array of floats or integers.")
    if array.dtype.kind != "f":
        half_range = 2.0 ** (8 * array.itemsize - 1)
        array = array / half_range - (array.dtype.kind == "u")
    # One NaN would stay in every filter's memory for good.
    return np.where(np.abs(array) < np.float64(_LARGEST_SAMPLE), array, 0).astype(np.float32)


class Filter:
    """Filters one mono stream. The output does not depend on how the stream is cut into blocks."""

    def __init__(
        self,
        rate: int,
        level: str = DEFAULT_LEVEL,
        voice: str = DEFAULT_VOICE,
        keep: Iterable[str] = (),
        seed: int | None = None,
    ) -> None:
        self._voice = voice_named(voice)
        self._anonymizer: Anonymizer | None = None
        self._graph = self._graph_for(check_level(level), check_rate(rate), check_keeps(keep), check_seed(seed))
        self.delay_s = self._graph.delay_s
        self.delay_samples = round(self.delay_s * rate)
        # Compiles the kernels and wakes the models, so that the first real block is on time.
        self._graph.process(silence(int(rate) // 20))
        self._graph.reset()

    def _graph_for(self, level: Level, rate_hz: int, keeps: tuple[str, ...], seed: int | None) -> Node:
        if level is Level.VEIL:
            self._anonymizer = Anonymizer(self._voice_at, keeps, seed)
            return Paced(Chain(conditioner(rate_hz), self._anonymizer, Resampler(RATE_HZ, rate_hz), Limiter(rate_hz)))
        if level is Level.MASK:
            return Chain(OffsetBlocker(rate_hz), Masker(rate_hz), Limiter(rate_hz))
        if level is Level.WORDS:
            raise UserError("The level words has a timing of its own, so no Filter gives it. Use anonymize().")
        return Mute()

    def _voice_at(self, frame: int) -> Voice:
        return self._voice

    def process(self, block: ArrayLike) -> Samples:
        """As many float32 samples as `block` has, `delay_samples` behind it."""
        samples = as_samples(block)
        if samples.shape[1:] not in ((), (1,)) or samples.ndim == 0:
            raise UserError(f"The block has the shape {samples.shape}, not (samples,). Use one Filter per channel.")
        output = self._graph.process(samples.reshape(-1))
        if not np.isfinite(output).all():
            raise FloatingPointError("the filter gave a value that is not a number")
        return output.reshape(samples.shape)

    def reset(self) -> None:
        """Forgets all audio and makes a new draw, as for a new stream."""
        self._graph.reset()
        if self._anonymizer:
            self._anonymizer.start_call()


class CallFilter(Filter):
    """For one call, which a mute or a stall does not end. More draws in a call would let an attacker average them."""

    def reset(self) -> None:
        self._graph.reset()


class _CastFilter(Filter):
    """At `veil`, in the voice that `voice_at` gives for each 10 ms frame's number."""

    def __init__(self, rate: int, voice_at: Callable[[int], Voice], seed: int) -> None:
        self._cast_voice_at = voice_at
        super().__init__(rate, seed=seed)

    def _voice_at(self, frame: int) -> Voice:
        return self._cast_voice_at(frame)


def filter_aligned(
    blocks: Iterable[Samples],
    rate: int,
    channels: int,
    level: str,
    voice: str,
    keeps: tuple[str, ...] = (),
    voices_at: Sequence[Callable[[int], Voice]] = (),
    seed: int | None = None,
) -> Iterator[Samples]:
    """Filters (samples, channels) blocks, and takes the delay out: the output has the input's length and timing."""
    if not 1 <= channels <= MOST_CHANNELS:
        raise UserError(f"The audio has {channels} channels. Give 1 to {MOST_CHANNELS}, shaped (samples, channels).")
    # One draw serves all channels. They often hold the same speech, and several draws of it would average out.
    seed = secrets.randbits(128) if seed is None else seed
    filters = [
        _CastFilter(rate, voices_at[n], seed) if voices_at else Filter(rate, level, voice, keeps, seed)
        for n in range(channels)
    ]
    early = filters[0].delay_samples

    def run(block: Samples) -> Samples:
        nonlocal early
        output = np.stack([each.process(channel) for each, channel in zip(filters, block.T, strict=True)], 1)
        output, early = output[early:], max(0, early - len(output))
        return output

    yield from map(run, blocks)
    yield run(np.zeros((filters[0].delay_samples, channels), np.float32))


def to_mono(blocks: Iterable[Samples], rate: int, downmix: Downmix | None = None) -> Iterator[Samples]:
    """(samples, channels) blocks as one channel at 16 kHz."""
    resampler, downmix = to_model_rate(check_rate(rate)), downmix or Downmix()
    return (resampler.process(downmix.process(as_samples(block))) for block in blocks)


@functools.lru_cache(1)
def _words_models(choices: WordsChoices, voice: str) -> "tuple[Scribe, Reader]":
    """Kept, since they take seconds to load."""
    try:
        from voiceveil.words.reader import Reader
        from voiceveil.words.scribe import Scribe
    except ImportError as error:
        raise UserError(EXTRA_ADVICE) from error
    return Scribe(choices), Reader(choices, voice)


def spoken_again(blocks: Iterable[Samples], rate: int, voice: str, choices: WordsChoices) -> Samples:
    scribe, reader = _words_models(choices, check_voice(voice))
    texts = (" ".join(word.text for word in words) for _, words in scribe.transcribe(phrases_of(to_mono(blocks, rate))))
    return np.concatenate(
        [silence(int(rate) // 4), *(audio for text in texts for _, audio in reader.read(text, int(rate)))]
    )


def anonymize(
    audio: ArrayLike,
    rate: int,
    level: str = DEFAULT_LEVEL,
    voice: str = DEFAULT_VOICE,
    keep: Iterable[str] = (),
    seed: int | None = None,
) -> Samples:
    """A whole recording, shaped (samples,) or (samples, channels), as float32 of the same shape and timing.

    At `words`, the length and the timing are the result's own.
    """
    samples, voice, keeps = as_samples(audio), settled(voice), check_keeps(keep)
    if samples.ndim not in (1, 2):
        raise UserError(f"The audio has the shape {samples.shape}. Give (samples,) or (samples, channels).")
    columns = samples[:, None] if samples.ndim == 1 else samples
    blocks = np.array_split(columns, len(columns) // 48_000 + 1)
    if level == Level.WORDS:
        spoken = spoken_again(blocks, rate, voice, WordsChoices())
        return spoken if samples.ndim == 1 else np.repeat(spoken[:, None], columns.shape[1], 1)
    filtered = filter_aligned(blocks, rate, columns.shape[1], level, voice, keeps, seed=seed)
    return np.concatenate(list(filtered)).reshape(samples.shape)

"""Writes bare sound, in the format that a file's name asks for."""

import contextlib
import gc
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import soundfile

from voiceveil.app.audio.picture import carried_picture
from voiceveil.app.audio.reader import Recording
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError

_OPUS_RATES_HZ = (8_000, 12_000, 16_000, 24_000, 48_000)
_FLOATS = {"pcm_f32le": "FLOAT", "pcm_f32be": "FLOAT", "pcm_f64le": "DOUBLE", "pcm_f64be": "DOUBLE"}
_LARGEST_WAV_BYTES = 4e9


@dataclass(frozen=True)
class Format:
    """A format without a `codec` is written by libsndfile, and one with a codec by FFmpeg."""

    container: str
    codec: str | None = None
    most_channels: int = 64


_MP4, _MATROSKA, _OGG = Format("mp4", "aac", 6), Format("matroska", "flac", 8), Format("OGG")
FORMATS = {
    ".wav": Format("WAV"),
    ".flac": Format("FLAC", None, 8),
    ".aiff": Format("AIFF"),
    ".aif": Format("AIFF"),
    ".caf": Format("CAF"),
    ".ogg": _OGG,
    ".oga": _OGG,
    ".opus": Format("opus", "libopus", 8),
    ".webm": Format("webm", "libopus", 8),
    ".mp3": Format("mp3", "libmp3lame", 2),
    ".m4a": _MP4,
    ".m4b": _MP4,
    ".m4v": _MP4,
    ".mp4": _MP4,
    ".mov": Format("mov", "aac", 6),
    ".3gp": Format("3gp", "aac", 2),
    ".aac": Format("adts", "aac", 6),
    ".mkv": _MATROSKA,
    ".mka": _MATROSKA,
    ".avi": Format("avi", "pcm_s16le", 8),
}
VIDEO_ENDINGS = (".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi")


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"{path}: the name asks for no known format. End it in one of {' '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def write(blocks: Iterable[Samples], path: Path, form: Format, like: Recording, picture: Path | None = None) -> None:
    """Takes only the rate, the channel count and the depth from `like`. `picture` is the video to take that from."""
    if like.channels > form.most_channels:
        raise UserError(f"it has {like.channels} channels, and that format holds {form.most_channels}. Ask for .wav")
    if form.codec:
        _encode(blocks, path, form.container, form.codec, like, picture)
        gc.collect()  # PyAV's converter keeps its threads until its cycle of references is collected
        return
    container, subtype = form.container, "PCM_24" if like.is_deep else "PCM_16"
    if container == "OGG":
        subtype = "VORBIS"
    elif container != "FLAC":
        subtype = "PCM_32" if like.coding.startswith("pcm_s32") else _FLOATS.get(like.coding, subtype)
    sample_bytes = {"PCM_16": 2, "PCM_24": 3, "DOUBLE": 8}.get(subtype, 4)
    if container == "WAV" and like.duration_s * like.rate_hz * like.channels * sample_bytes > _LARGEST_WAV_BYTES:
        container = "RF64"
    with soundfile.SoundFile(path, "w", like.rate_hz, like.channels, subtype, format=container) as file:
        for block in blocks:
            file.write(block)


def _encode(
    blocks: Iterable[Samples], path: Path, container_name: str, codec: str, like: Recording, picture: Path | None
) -> None:
    rate_hz = like.rate_hz
    if codec == "libopus":
        # Opus has no rate of its own: players decode it at 48 kHz.
        rate_hz = rate_hz if rate_hz in _OPUS_RATES_HZ else 48_000
    elif rate_hz not in (av.Codec(codec, "w").audio_rates or [rate_hz]):
        raise UserError(f"its rate is {rate_hz} Hz, which that format can't hold. Ask for .wav or .flac")
    layout = ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1")[like.channels - 1]
    # In 5.1, AAC takes the fourth channel for a subwoofer's, and keeps only its lowest tones.
    layout = {("libopus", 4): "quad", ("aac", 6): "6.0"}.get((codec, like.channels), layout)
    options = {"fflags": "+bitexact"}
    if container_name in ("mp4", "mov", "3gp"):
        options["movie_timescale"] = str(rate_hz)  # the default rounds the length to a millisecond
    with contextlib.ExitStack() as stack:
        container = stack.enter_context(av.open(f"file:{path}", "w", container_name, container_options=options))
        carry_until = stack.enter_context(carried_picture(picture, container)) if picture else lambda _: None
        stream = container.add_stream(codec, rate_hz, layout=layout)
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = min(64_000, 4 * rate_hz) * like.channels
        position = 0
        for block in filter(len, blocks):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block).reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = like.rate_hz, position
            position += len(block)
            container.mux(stream.encode(frame))
            carry_until(position / like.rate_hz)
        container.mux(stream.encode(None))
        carry_until(math.inf)

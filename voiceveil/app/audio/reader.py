"""Streams the sound out of a recording or a video, and refuses one that is not whole."""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError

BLOCK_SAMPLES = 32_768
# Playlists and the like would make FFmpeg open other files, or the network.
_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,matroska,aiff,caf,aac,avi,asf,amr,mpegts,mpeg,flv,au,ac3,wv"
_STATES_ITS_LENGTH = ("flac", "mov", "matroska", "caf")
_SLACK_S, _JITTER_S = 0.15, 0.02
_LONGEST_GAP_S = 3600
_LONGEST_PADDING = 4096
_LONGEST_OGG_PAGE = 65_307


def _ends_early(path: Path) -> bool:
    """FFmpeg takes a cut-off WAV, AIFF or Ogg file for a shorter one."""
    with path.open("rb") as file:
        head, size = file.read(28), os.fstat(file.fileno()).st_size
        if head[:4] in (b"RIFF", b"FORM"):
            (stated,) = struct.unpack_from("<I" if head[:4] == b"RIFF" else ">I", head, 4)
            # A recorder that writes to a pipe can't know the length, and states a huge one. Some miscount a little.
            unknown = 0x7FFF_0000 <= stated <= 0x8000_1000 or stated >= 0xFFFF_0000
            return bool(stated > size + 64 and not unknown)
        if head[:4] == b"RF64":
            return bool(struct.unpack_from("<Q", head, 20)[0] > size)
        if head[:4] == b"OggS":
            file.seek(max(0, size - _LONGEST_OGG_PAGE))
            tail = file.read()
            page = tail[tail.rfind(b"OggS\0") :]
            if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
                return True
    return False


class Recording:
    """Errors are ValueErrors that say what is wrong with the file; the caller adds its name."""

    def __init__(self, container: av.container.InputContainer) -> None:
        if not container.streams.audio:
            raise UserError("it has no sound track. Give a recording, or a video with sound")
        self._container, self._stream = container, container.streams.audio[0]
        if self._stream.codec_context is None or not self._stream.rate:
            raise UserError("its sound is damaged or in an unknown coding. Export it again as WAV")
        self.rate_hz, self.channels = self._stream.rate, self._stream.channels
        self.coding = self._stream.codec_context.name
        self.is_deep = self._stream.format.packed.name in ("s32", "s64")
        self.damaged_packets = 0
        self.track_count = len(container.streams.audio)
        self.duration_s = (container.duration or 0) / av.time_base

    def blocks(self) -> Iterator[Samples]:
        """(samples, channels) blocks from start to end."""
        waiting: list[Samples] = []
        count = 0
        for piece in self._pieces():
            waiting.append(piece)
            count += len(piece)
            if count >= BLOCK_SAMPLES:
                yield np.concatenate(waiting)
                waiting, count = [], 0
        if waiting:
            yield np.concatenate(waiting)

    def _pieces(self) -> Iterator[Samples]:
        convert = av.AudioResampler("flt")
        origin_s = (self._container.start_time or 0) / av.time_base
        position, reached_s = 0, 0.0
        limit = self._stated_samples()
        for packet in self._container.demux():
            if packet.pts is not None and packet.time_base:
                reached_s = max(reached_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not self._stream:
                continue
            for frame in self._decode(packet):
                if (frame.sample_rate, frame.layout.nb_channels) != (self.rate_hz, self.channels):
                    raise UserError("its rate or channels change part of the way through. Export it again as WAV")
                # A video's sound may start late or pause, and must still fit the picture afterwards.
                gap_s = 0 if frame.time is None else frame.time - origin_s - position / self.rate_hz
                if gap_s > _LONGEST_GAP_S:
                    raise UserError(f"its clock jumps by {gap_s:.0f} s. Export it again as WAV")
                gap = round(gap_s * self.rate_hz) if gap_s > _JITTER_S else 0
                for start in range(0, gap, BLOCK_SAMPLES):
                    yield np.zeros((min(BLOCK_SAMPLES, gap - start), self.channels), np.float32)
                position += gap
                for converted in convert.resample(frame):
                    samples = np.asarray(converted.to_ndarray(), np.float32).reshape(-1, self.channels)
                    is_padding = limit is not None and position < limit + _LONGEST_PADDING
                    yield samples[: max(0, (limit or 0) - position)] if is_padding else samples
                    position += len(samples)
        if not position:
            raise UserError("it holds no samples. Check the recorder, or copy the file again")
        if self._length_is_stated() and reached_s < self.duration_s - _SLACK_S:
            raise UserError(f"it is cut off after {reached_s:.1f} of {self.duration_s:.1f} s. Copy it again")

    def _decode(self, packet: "av.Packet[Any]") -> list[av.AudioFrame]:
        """Real recordings often hold a bad packet or two, which should not cost the rest."""
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self.damaged_packets += 1
            return []

    def _length_is_stated(self) -> bool:
        """Otherwise FFmpeg guesses it from the bit rate. An MP3 with a length header also has a start time."""
        name = self._container.format.name
        return name.startswith(_STATES_ITS_LENGTH) or (name == "mp3" and bool(self._stream.start_time))

    def _stated_samples(self) -> int | None:
        """AAC fills up its last frame, and only the MP4 around it knows where the sound ends."""
        stream = self._stream
        if not (self._container.format.name.startswith("mov") and stream.duration and stream.time_base):
            return None
        return round((max(0, stream.start_time or 0) + stream.duration) * stream.time_base * self.rate_hz)


@contextlib.contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    if path.stat().st_size == 0:
        raise UserError("it is empty (0 bytes). Copy it again")
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    try:
        container = av.open(f"file:{path}", container_options=options, metadata_errors="ignore")
    except PermissionError:
        raise
    except av.FFmpegError as error:
        raise UserError(
            "it is not a recording, or is cut off or damaged. Give a whole WAV, FLAC, MP3, Ogg, M4A or video file"
        ) from error
    with container:
        if _ends_early(path):
            raise UserError("it is cut off: it ends before its header says it should. Copy it again")
        yield Recording(container)

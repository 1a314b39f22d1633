"""Streams the sound out of a recording or a video. It refuses one that is not whole, and names what it leaves out."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from voiceveil.app.audio.framing import check_framing
from voiceveil.dsp.graph import Samples
from voiceveil.dsp.resample import Resampler
from voiceveil.errors import UserError
from voiceveil.filter import HIGHEST_RATE_HZ, LOWEST_RATE_HZ, as_samples

BLOCK_SAMPLES = 32_768
# Playlists and the like are left out, since they would make FFmpeg open other files, or the network.
_CONTAINERS = (
    "aac,ac3,act,aiff,amr,amrnb,amrwb,ape,asf,au,avi,avr,caf,codec2,dsf,dss,dts,dtshd,dv,eac3,flac,flv,g722,g723_1,"
    "g729,gsm,iff,ilbc,ircam,loas,matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nsp,nut,ogg,oma,pvf,"
    "qcp,rm,sds,shn,sln,sox,tak,truehd,tta,voc,w64,wav,wtv,wv,wve,xwma"
)
_STATES_ITS_LENGTH = ("flac", "mov", "matroska", "caf")
_SLACK_S, _JITTER_S = 0.15, 0.02
_LONGEST_GAP_S = 3600
_LONGEST_PADDING = 4096
_LONGEST_PAUSE_PACKET = 6  # AMR codes a pause as comfort noise, which FFmpeg does not decode
_RATES_HZ = range(1_000, 3_000_000)


def open_container(path: Path) -> tuple[av.container.InputContainer, int]:
    """Also gives the number of bytes after the sound that FFmpeg will not read."""
    framing = check_framing(path)
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"} | framing.options
    try:
        container = av.open(f"file:{path}", "r", framing.container, container_options=options, metadata_errors="ignore")
    except PermissionError:
        raise
    except av.FFmpegError as error:
        raise UserError(
            "it is not a recording, or is cut off or damaged. Give a whole WAV, FLAC, MP3, Ogg, M4A or video file"
        ) from error
    return container, framing.unread_bytes


def pictures_of(container: av.container.InputContainer) -> list[av.VideoStream]:
    """A cover does not count."""
    return [each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic]


def _chosen_track(container: av.container.InputContainer, track: int | None) -> av.AudioStream:
    tracks = container.streams.audio
    if not tracks:
        raise UserError("it has no sound track. Give a recording, or a video with sound")
    if track is None:
        return max(tracks, key=lambda each: bool(each.disposition & av.stream.Disposition.default))
    if track > len(tracks):
        raise UserError(f"it has no sound track {track}. Give --track a number up to {len(tracks)}")
    return tracks[track - 1]


class Recording:
    """Errors say what is wrong with the file, and the caller adds its name. Tracks are counted from 1."""

    def __init__(self, container: av.container.InputContainer, track: int | None, unread_bytes: int) -> None:
        self._container, self._stream = container, _chosen_track(container, track)
        stream = self._stream
        if stream.codec_context is None or stream.rate not in _RATES_HZ or not stream.format or not stream.channels:
            raise UserError("its sound is damaged or in an unknown coding. Export it again as WAV")
        self._decoder = stream.codec_context
        self.rate_hz, self.channels = min(max(stream.rate, LOWEST_RATE_HZ), HIGHEST_RATE_HZ), stream.channels
        self.coding = self._decoder.name
        self.is_deep = stream.format.packed.name in ("s32", "s64")
        self.has_picture = bool(pictures_of(container))
        self.duration_s = (container.duration or 0) / av.time_base
        self._origin_s = (container.start_time or 0) / av.time_base
        self._is_flac = container.format.name == "flac"
        self._damaged_packets, self._ends_damaged = 0, False
        self._resamplers: dict[int, list[Resampler]] = {}
        self._remarks: dict[str, None] = {}
        if len(tracks := container.streams.audio) > 1 and track is None:
            self._remark(
                f"only sound track {tracks.index(stream) + 1} of {len(tracks)} was processed. --track picks another."
            )
        if unread_bytes:
            self._remark(f"{unread_bytes} bytes after the stated end of its sound were left out, and may hold more.")

    def _remark(self, text: str) -> None:
        self._remarks[text] = None

    def remarks(self) -> list[str]:
        """What was left out or changed, in the blocks that were read so far."""
        damage = f"{self._damaged_packets} damaged packets could not be read, and are silent in the result."
        return [*self._remarks, damage] if self._damaged_packets else list(self._remarks)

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
        position, reached_s, frames, has_clock = 0, 0.0, 0, True
        limit = self._stated_samples()
        for packet in self._container.demux():
            if packet.pts is not None and packet.time_base:
                reached_s = max(reached_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not self._stream:
                continue
            for time_s, samples in self._decode(packet):
                # A video's sound may start late or pause, and must still fit the picture afterwards.
                gap_s = 0 if time_s is None else time_s - self._origin_s - position / self.rate_hz
                frames += 1
                if self._is_flac and gap_s > _JITTER_S and has_clock:
                    # Some early encoders numbered their frames in another unit, which shows at the second frame.
                    has_clock = frames > 2
                    self._damaged_packets += has_clock
                gap = round(gap_s * self.rate_hz) if gap_s > _JITTER_S and has_clock else 0
                if gap > _LONGEST_GAP_S * self.rate_hz:
                    raise UserError(f"its clock jumps by {gap_s:.0f} s. Export it again as WAV")
                for start in range(0, gap, BLOCK_SAMPLES):
                    yield np.zeros((min(BLOCK_SAMPLES, gap - start), self.channels), np.float32)
                position += gap
                is_padding = limit is not None and position < limit + _LONGEST_PADDING
                yield samples[: max(0, (limit or 0) - position)] if is_padding else samples
                position += len(samples)
        if not position:
            raise UserError("it holds no samples. Check the recorder, or copy the file again")
        self._check_length(position / self.rate_hz if self._is_flac else reached_s)

    def _check_length(self, reached_s: float) -> None:
        if not self._length_is_stated() or reached_s >= self.duration_s - _SLACK_S:
            return
        # A FLAC file that was trimmed without coding it again keeps its old header, and ends with a whole frame.
        if not self._is_flac or self._ends_damaged:
            raise UserError(f"it is cut off after {reached_s:.1f} of {self.duration_s:.1f} s. Copy it again")
        self._remark(f"its header says {self.duration_s:.1f} s, and it holds {reached_s:.1f} s.")

    def _decode(self, packet: "av.Packet[Any]") -> list[tuple[float | None, Samples]]:
        """Each frame's time and samples. Real recordings often hold a bad packet, which should not cost the rest."""
        if self.coding.startswith("amr") and 0 < packet.size <= _LONGEST_PAUSE_PACKET:
            return [(None, np.zeros((self.rate_hz // 50, self.channels), np.float32))]
        try:
            frames = self._frames(packet)
        except av.FFmpegError:
            # Where MP3 files were joined, their tags lie between the frames.
            self._ends_damaged = not bytes(packet).startswith((b"ID3", b"TAG", b"APETAGEX"))
            self._damaged_packets += self._ends_damaged
            return []
        self._ends_damaged &= not packet.size
        return [(frame.time, self._conformed(frame)) for frame in frames]

    def _frames(self, packet: "av.Packet[Any]") -> list[av.AudioFrame]:
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            if self.coding != "flac":
                raise
        # A FLAC frame may differ from the file's header, and only a decoder that never saw the header takes it.
        fresh = av.CodecContext.create("flac", "r")
        assert isinstance(fresh, av.AudioCodecContext)
        frames, self._decoder = fresh.decode(packet), fresh
        return frames

    def _conformed(self, frame: av.AudioFrame) -> Samples:
        """At the recording's rate and with its channels. FFmpeg's converter would leave two threads behind."""
        values, channels = as_samples(frame.to_ndarray()), frame.layout.nb_channels
        samples = values.T if frame.format.is_planar else values.reshape(-1, channels)
        if channels != self.channels:
            self._remark(f"a part with {channels} channels was mixed into its first part's {self.channels}.")
            samples = np.repeat(samples.mean(1, keepdims=True), self.channels, 1)
        if (rate_hz := frame.sample_rate) == self.rate_hz:
            return samples
        if rate_hz not in _RATES_HZ:
            raise UserError(f"its rate changes to {rate_hz} Hz. Export it again as WAV")
        if rate_hz not in self._resamplers:
            self._resamplers = {rate_hz: [Resampler(rate_hz, self.rate_hz) for _ in range(self.channels)]}
            self._remark(f"sound at {rate_hz} Hz was converted to {self.rate_hz} Hz.")
        return np.stack([each.process(x) for each, x in zip(self._resamplers[rate_hz], samples.T, strict=True)], 1)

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
def open_recording(path: Path, track: int | None = None) -> Iterator[Recording]:
    container, unread_bytes = open_container(path)
    with container:
        yield Recording(container, track, unread_bytes)

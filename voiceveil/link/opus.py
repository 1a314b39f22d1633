"""Opus at a constant rate, for the level `mask`."""

import av
import numpy as np

from voiceveil.dsp.frames import RATE_HZ, STEP_SAMPLES
from voiceveil.dsp.graph import Samples, silence
from voiceveil.link.packets import OPUS_BYTES, PERIOD_S


class OpusEncoder:
    def __init__(self) -> None:
        self._codec = av.CodecContext.create("libopus", "w")
        self._codec.sample_rate, self._codec.layout, self._codec.format = RATE_HZ, "mono", "flt"
        self._codec.bit_rate = round(8 * OPUS_BYTES / PERIOD_S)
        self._codec.options = {"vbr": "off", "frame_duration": "40", "application": "voip", "compression_level": "5"}
        self._position = 0

    def encode(self, step: Samples) -> list[bytes]:
        frame = av.AudioFrame.from_ndarray(step[None], "flt", "mono")
        frame.sample_rate, frame.pts, self._position = RATE_HZ, self._position, self._position + len(step)
        return [bytes(packet) for packet in self._codec.encode(frame)]


class OpusDecoder:
    def __init__(self) -> None:
        self._codec = av.CodecContext.create("libopus", "r")
        self._codec.layout, self._converter = "mono", av.AudioResampler("flt", "mono", RATE_HZ)

    def decode(self, data: bytes) -> Samples:
        try:
            frames = [each for frame in self._codec.decode(av.Packet(data)) for each in self._converter.resample(frame)]
        except (av.FFmpegError, ValueError):
            return silence(STEP_SAMPLES)
        return np.concatenate([silence(0), *(np.asarray(each.to_ndarray(), np.float32).ravel() for each in frames)])

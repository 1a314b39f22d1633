"""Runs `voiceveil file` in this process, and makes what it reads."""

import av
import numpy as np
from click.testing import CliRunner

from tests.speech import RATE, other_reader, reading
from voiceveil.app.audio.reader import open_recording
from voiceveil.app.cli import commands


def voiceveil_file(*arguments):
    return CliRunner().invoke(commands, ["file", *map(str, arguments)], catch_exceptions=False)


def load(path):
    with open_recording(path) as recording:
        return np.concatenate(list(recording.blocks())), recording.rate_hz


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def encode(container, stream, audio, start_s=0.0):
    frame = av.AudioFrame.from_ndarray(audio[None].astype(np.float32), "flt", "mono")
    frame.sample_rate, frame.pts = RATE, round(start_s * RATE)
    container.mux(stream.encode(frame) + stream.encode(None))


def save_with_ffmpeg(path, audio, codec, rate=48_000, video=None, start_s=0.0):
    """`video` is the coding of a picture of 5 s that grows brighter."""
    with av.open(path, "w") as container:
        container.metadata.update(title="SECRET-TITLE", artist="SECRET-NAME")
        sound = container.add_stream(codec, rate, layout="mono")
        if video:
            picture = container.add_stream(video, 10, width=32, height=32)
            picture.metadata.update(title="SECRET-CAMERA", handler_name="SECRET-CAMERA")
            for number in range(50):
                frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 5 * number, np.uint8), "rgb24")
                container.mux(picture.encode(frame))
            container.mux(picture.encode(None))
        encode(container, sound, audio, start_s)
    return path


def interview():
    """Each one's own sound, and where the four turns end. The first names John Dashwood from 0.63 to 1.57 s."""
    turns = [reading("0870"), other_reader()[: 5 * RATE], reading("0920"), other_reader()[5 * RATE :]]
    turns = [np.pad(turn, (0, RATE // 3)) for turn in turns]
    tracks = [np.concatenate([turn * (n % 2 == person) for n, turn in enumerate(turns)]) for person in (0, 1)]
    return np.stack(tracks, 1), np.cumsum([len(turn) for turn in turns])[:-1]

"""Finds who speaks when in a recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from voiceveil.app.files.masks import Mask, runs
from voiceveil.app.files.rows import Row, speaker_name
from voiceveil.dsp.downmix import Downmix
from voiceveil.dsp.filterbank import BANDS, FRAMES_PER_S, HOP_SAMPLES, log_mel, to_model_rate
from voiceveil.dsp.graph import Samples
from voiceveil.models.diarizer import Turns, by_channel, by_voice
from voiceveil.models.speaker import SpeakerModel
from voiceveil.models.speech_detector import speech_frames
from voiceveil.voices import CAST


@dataclass(frozen=True)
class Frames:
    """For each 10 ms: the mix's filter bank, each channel's power, and whether anyone speaks."""

    bands: Samples
    powers: Samples
    speaking: Mask


def analyse(blocks: Iterable[Samples], rate_hz: int, channels: int) -> Frames:
    resamplers, downmix = [to_model_rate(rate_hz) for _ in range(channels)], Downmix()
    bands, powers = [np.zeros((0, BANDS), np.float16)], [np.zeros((0, channels), np.float32)]

    def mixed() -> Iterator[Samples]:
        waiting = np.zeros((0, 1 + channels), np.float32)
        for block in blocks:
            fresh = np.stack([each.process(x) for each, x in zip(resamplers, block.T, strict=True)], 1)
            mix = downmix.process(fresh)
            waiting = np.concatenate([waiting, np.column_stack([mix, fresh])])
            bands.append(log_mel(waiting[:, 0]).astype(np.float16))
            framed, waiting = np.split(waiting, [len(bands[-1]) * HOP_SAMPLES])
            powers.append(framed[:, 1:].reshape(-1, HOP_SAMPLES, channels).var(1))
            yield mix

    speaking = speech_frames(mixed())[: sum(map(len, bands))]
    return Frames(np.concatenate(bands), np.concatenate(powers), speaking)


def find_turns(frames: Frames, model: SpeakerModel, count: int | None) -> Turns:
    """With no `count`, it is found."""
    if count in (None, frames.powers.shape[1]) and (turns := by_channel(frames.powers, frames.speaking)):
        return turns
    speakers = by_voice(frames.bands, frames.speaking, model, count, len(CAST))
    speakers = np.resize(speakers, (max(1, len(speakers)), 1))
    return Turns(speakers, np.ones(speakers.shape, bool), frames.speaking)


def rows_of_turns(turns: Turns, duration_s: float) -> list[Row]:
    """Rows without text."""
    rows, frames = [], len(turns.speakers)
    for channel, speakers in enumerate(np.where(turns.open, turns.speakers, -1).T):
        for start, end in runs(speakers):
            if speakers[start] >= 0:
                span = start / FRAMES_PER_S, duration_s if end == frames else end / FRAMES_PER_S
                rows.append(Row(*span, speaker_name(speakers[start]), channel=channel if turns.by_channel else None))
    return rows

"""`file --speakers`: a voice for each person in a recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from voiceveil.dsp.filterbank import BANDS, FRAMES_PER_S, HOP_SAMPLES, log_mel, to_model_rate
from voiceveil.dsp.graph import Samples, silence
from voiceveil.filter import as_samples
from voiceveil.models.diarizer import Turns, by_channel, by_voice
from voiceveil.models.speaker import SpeakerModel
from voiceveil.models.speech_detector import speech_frames
from voiceveil.voices import CAST


@dataclass(frozen=True)
class Casting:
    """With no `count`, it is found."""

    model: SpeakerModel
    count: int | None

    def find_turns(self, blocks: Iterable[Samples], rate_hz: int, channels: int) -> Turns:
        resamplers = [to_model_rate(rate_hz) for _ in range(channels)]
        bands, powers = [np.zeros((0, BANDS), np.float16)], [np.zeros((0, channels), np.float32)]

        def mixed() -> Iterator[Samples]:
            waiting = silence(0).reshape(0, channels)
            for block in blocks:
                fresh = np.stack([each.process(x) for each, x in zip(resamplers, as_samples(block).T, strict=True)], 1)
                waiting = np.concatenate([waiting, fresh])
                bands.append(log_mel(waiting.mean(1)).astype(np.float16))
                framed, waiting = np.split(waiting, [len(bands[-1]) * HOP_SAMPLES])
                powers.append(framed.reshape(-1, HOP_SAMPLES, channels).var(1))
                yield fresh.mean(1)

        speaking = speech_frames(mixed())[: sum(map(len, bands))]
        if self.count in (None, channels) and (turns := by_channel(np.concatenate(powers), speaking)):
            return turns
        speakers = by_voice(np.concatenate(bands), speaking, self.model, self.count, len(CAST))
        shape = max(1, len(speakers)), channels
        return Turns(np.broadcast_to(np.resize(speakers, shape[0])[:, None], shape), np.broadcast_to(True, shape))


def without_bleed(blocks: Iterable[Samples], turns: Turns, rate_hz: int) -> Iterator[Samples]:
    """Turns a channel off while it only overhears another. This comes after the filter, whose gain would undo it."""
    position = 0
    for block in blocks:
        frames = (position + np.arange(len(block))) * FRAMES_PER_S / rate_hz
        near = np.arange(int(position * FRAMES_PER_S / rate_hz), int(frames.max(initial=0)) + 2)
        gains = turns.open[near.clip(0, len(turns.open) - 1)]
        position += len(block)
        if len(block):
            yield np.asarray(block * np.stack([np.interp(frames, near, each) for each in gains.T], 1), np.float32)

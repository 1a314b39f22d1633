"""The point of a voice, from files or the microphone. Only speech counts."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from voiceveil.app.audio.listening import read_start, record
from voiceveil.dsp.filterbank import FRAMES_PER_S, log_mel
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.models.speaker import SpeakerModel, unit
from voiceveil.models.speech_detector import speech_frames

# How long the microphone records, and how much of that must be speech.
ENROLMENT_S, PROOF_S = (20, 6), (6, 2)
_LONGEST_S = 120


def recordings_of(paths: Sequence[Path], seconds: float) -> Iterable[Samples]:
    return (read_start(path, _LONGEST_S) for path in paths) if paths else [record(seconds)]


def voice_point(recordings: Iterable[Samples], model: SpeakerModel, least_s: float) -> Samples:
    total, spoken_s = np.zeros(model.dimensions, np.float32), 0.0
    for audio in recordings:
        bands = log_mel(audio)
        speaking = speech_frames([audio])[: len(bands)]
        if speaking.any():
            kept = np.convolve(speaking, np.ones(min(21, len(speaking))), "same") > 0
            total += model.embed_bands(bands[: len(kept)][kept]) * speaking.sum()
            spoken_s += speaking.sum() / FRAMES_PER_S
    if spoken_s < least_s:
        raise UserError(f"There are {spoken_s:.1f} s of speech, and it takes {least_s} s. Speak for longer, or nearer.")
    return unit(total)

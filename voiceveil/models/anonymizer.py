"""Recognizes the sounds of speech, throws all else away, and speaks them again."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp import vocoder
from voiceveil.dsp.frames import FRAME_S, FRAMES_PER_STEP, STEP_SAMPLES
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.steps import StepCutter
from voiceveil.dsp.timbre import shift_to
from voiceveil.models.codes import FRAMES_PER_CODE, TONE_STEP, Codes
from voiceveil.models.encoder import LOOKAHEAD_FRAMES, Encoder
from voiceveil.models.keeper import Keeper
from voiceveil.models.voice import VoiceModel
from voiceveil.voices import Voice

FADE_FRAMES = 8
# Every voice gives a tone the same rise of its log pitch, and glides this share of the way there in each frame.
_TONE_RISE, _TONE_GLIDE = 0.12 * TONE_STEP, 0.3


class Fade:
    """Brings the voice down to exact silence once the codes say that nobody speaks."""

    def __init__(self) -> None:
        self._silent_frames = FADE_FRAMES

    def gains(self, speaking: NDArray[np.bool_]) -> Samples:
        gains = np.empty(len(speaking), np.float32)
        for frame, is_speech in enumerate(speaking):
            self._silent_frames = 0 if is_speech else self._silent_frames + 1
            gains[frame] = max(0, 1 - self._silent_frames / FADE_FRAMES)
        return gains


class Synthesizer:
    """Turns codes into sound. Without a Keeper, nothing else of the input reaches it."""

    def __init__(self, voice: Voice) -> None:
        self._model, self.voice = VoiceModel(), voice
        self._vocoder = vocoder.Vocoder()
        self.reset()

    def reset(self) -> None:
        self._model.reset()
        self._vocoder.reset()
        self._fade, self._rise = Fade(), 0.0

    def speak(self, codes: Codes, keeper: Keeper | None = None) -> Samples:
        voice = keeper.voice(self.voice) if keeper else self.voice
        parameters = self._model.step(codes.rows(), voice.traits)
        for frame, tone in enumerate(codes.tones.repeat(FRAMES_PER_CODE).tolist()):
            self._rise += _TONE_GLIDE * (_TONE_RISE * tone - self._rise)
            parameters[frame, vocoder.PITCH] += self._rise
        if keeper:
            keeper.restore(parameters)
        shift = shift_to(voice.pitch_hz, voice.formants, voice.quirks)
        return self._vocoder.speak(shift.apply(parameters), self._fade.gains(codes.speaking))


class Anonymizer:
    """The node at the heart of `veil`, at the models' own rate. `voice_at` gives the voice for each frame's number."""

    delay_s = (FRAMES_PER_STEP + LOOKAHEAD_FRAMES) * FRAME_S + vocoder.Vocoder.delay_s

    def __init__(self, voice_at: Callable[[int], Voice], keeps: tuple[str, ...] = (), seed: int | None = None) -> None:
        self._voice_at, self._keeps, self._steps = voice_at, keeps, StepCutter(STEP_SAMPLES)
        self._encoder, self._synthesizer = Encoder(seed), Synthesizer(voice_at(0))
        self.reset()

    def reset(self) -> None:
        for part in (self._steps, self._encoder, self._synthesizer):
            part.reset()
        self._lead = silence(STEP_SAMPLES)
        self._frame, self._keeper = -LOOKAHEAD_FRAMES, Keeper(self._keeps) if self._keeps else None

    def start_call(self) -> None:
        self._encoder.start_call()

    def _step(self, audio: Samples) -> Samples:
        self._synthesizer.voice = self._voice_at(max(0, self._frame))
        self._frame += FRAMES_PER_STEP
        codes = self._encoder.step(audio)
        if self._keeper:
            self._keeper.hear(audio, codes)
        return self._synthesizer.speak(codes, self._keeper)

    def process(self, block: Samples) -> Samples:
        """Gives whole steps, after one of silence, so it is never behind its input."""
        lead, self._lead = self._lead, silence(0)
        return np.concatenate([lead, *map(self._step, self._steps.cut(block))])

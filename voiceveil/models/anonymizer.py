"""Recognizes the sounds of speech, throws all else away, and speaks them again."""

import numpy as np

from voiceveil.dsp import vocoder
from voiceveil.dsp.frames import FRAME_S, FRAMES_PER_STEP, STEP_SAMPLES
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.timbre import TimbreShift
from voiceveil.models.codes import SILENCE, Codes
from voiceveil.models.encoder import LOOKAHEAD_FRAMES, Encoder
from voiceveil.models.runtime import ASSETS, StreamingModel
from voiceveil.voices import Voice

VOICE_LOOKAHEAD_FRAMES = 0
_FADE_FRAMES = 8


class Fade:
    """Brings the voice down to exact silence once the codes say that nobody speaks."""

    def __init__(self) -> None:
        self._silent_frames = _FADE_FRAMES

    def gains(self, shares: Samples) -> Samples:
        gains = np.empty(len(shares), np.float32)
        for frame, share in enumerate(shares[:, SILENCE]):
            self._silent_frames = self._silent_frames + 1 if share == 1 else 0
            gains[frame] = max(0, 1 - self._silent_frames / _FADE_FRAMES)
        return gains


class Speaker:
    """Turns codes into sound. It never sees the input's samples."""

    def __init__(self, voice: Voice) -> None:
        self._model, self._shift = StreamingModel(ASSETS / "voice.onnx"), TimbreShift(voice.pitch_hz, voice.formants)
        self._vocoder = vocoder.Vocoder()
        self.reset()

    def reset(self) -> None:
        self._model.reset()
        self._vocoder.reset()
        self._fade = Fade()

    def speak(self, codes: Codes) -> Samples:
        shares = codes.shares()
        return self._vocoder.speak(self._shift.apply(self._model.step(shares)), self._fade.gains(shares))


class Anonymizer:
    """The node at the heart of `veil`, at the models' own rate."""

    delay_s = (FRAMES_PER_STEP + LOOKAHEAD_FRAMES + VOICE_LOOKAHEAD_FRAMES) * FRAME_S + vocoder.Vocoder.delay_s

    def __init__(self, voice: Voice) -> None:
        self._encoder, self._speaker = Encoder(), Speaker(voice)
        self.reset()

    def reset(self) -> None:
        self._encoder.reset()
        self._speaker.reset()
        self._heard, self._spoken = silence(0), silence(STEP_SAMPLES)

    def process(self, block: Samples) -> Samples:
        heard = np.concatenate([self._heard, block])
        whole = len(heard) - len(heard) % STEP_SAMPLES
        steps = heard[:whole].reshape(-1, STEP_SAMPLES)
        spoken = np.concatenate([self._spoken, *(self._speaker.speak(self._encoder.step(step)) for step in steps)])
        self._heard, self._spoken = heard[whole:].copy(), spoken[len(block) :].copy()
        return spoken[: len(block)]

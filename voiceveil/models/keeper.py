"""The one way around the content codes. It exists only while the user chooses to keep something."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voiceveil.dsp import analysis
from voiceveil.dsp.frames import FRAME_S, FRAME_SAMPLES, FRAMES_PER_STEP, STEP_SAMPLES
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.leveller import Leveller
from voiceveil.dsp.timbre import MODEL_PITCH_HZ, usual_formants
from voiceveil.dsp.vocoder import ENVELOPE, PITCH
from voiceveil.models.codes import Codes
from voiceveil.models.encoder import LOOKAHEAD_FRAMES
from voiceveil.voices import VOICES, Voice, in_register

_HELD_SAMPLES = (2 * (LOOKAHEAD_FRAMES + FRAMES_PER_STEP) - 1) * FRAME_SAMPLES // 2 + analysis.WINDOW_SAMPLES // 2
_PITCHES = np.linspace(math.log(analysis.LOWEST_HZ), math.log(analysis.HIGHEST_HZ), 96)
_MEMORY_S, _FEWEST_FRAMES, _SETTLING_FRAMES = 20, 8, 100
_BETWEEN_REGISTERS_HZ, _REGISTER_MARGIN, _USUAL_SPREAD = 160, 0.06, 0.16
# The contour has seven steps, each three quarters of the user's own spread, and glides between them.
_STEP, _MOST_STEPS, _GLIDE = 0.75, 3, 0.25
_AHEAD_FRAMES = 3  # makes up for the glide's lag


class _Range:
    """The middle and the spread of the log pitch, over the last seconds of voiced sound."""

    def __init__(self) -> None:
        self._counts = np.zeros(len(_PITCHES))
        self.middle, self.spread, self.frames = math.log(_BETWEEN_REGISTERS_HZ), _USUAL_SPREAD, 0.0

    def add(self, pitches: Samples) -> None:
        self._counts *= 1 - len(pitches) * FRAME_S / _MEMORY_S
        self._counts += (np.abs(_PITCHES - pitches[:, None]).argmin(1)[:, None] == np.arange(len(_PITCHES))).sum(0)
        totals = np.cumsum(self._counts)
        self.frames = float(totals[-1])
        low, self.middle, high = _PITCHES[np.searchsorted(totals, self.frames * np.array([0.16, 0.5, 0.84]))]
        trust = self.frames / (self.frames + _SETTLING_FRAMES)
        self.spread = max(_USUAL_SPREAD / 2, trust * (high - low) / 2 + (1 - trust) * _USUAL_SPREAD)


class Keeper:
    def __init__(self, keeps: tuple[str, ...]) -> None:
        self._keeps, self._held, self._range = keeps, silence(_HELD_SAMPLES), _Range()
        self._pitches_hz, self._steps, self._contour = np.zeros(_AHEAD_FRAMES + FRAMES_PER_STEP), 0, 0.0
        self._is_high: bool | None = None
        self._leveller = Leveller()

    def hear(self, audio: Samples, codes: Codes) -> None:
        self._held = np.concatenate([self._held[STEP_SAMPLES:], self._leveller.process(audio)])
        fresh = analysis.pitches_hz(self._windows(_AHEAD_FRAMES), math.exp(self._range.middle))
        self._pitches_hz = np.concatenate([self._pitches_hz[FRAMES_PER_STEP:], fresh])
        spoken = self._pitches_hz[:FRAMES_PER_STEP] * codes.speaking
        if spoken.any():
            self._range.add(np.log(spoken[spoken > 0]))
        above = self._range.middle - math.log(_BETWEEN_REGISTERS_HZ)
        if self._range.frames >= _FEWEST_FRAMES and (self._is_high is None or abs(above) > _REGISTER_MARGIN):
            self._is_high = above > 0

    def _windows(self, ahead: int = 0) -> Samples:
        return sliding_window_view(self._held, analysis.WINDOW_SAMPLES)[::FRAME_SAMPLES][ahead:][:FRAMES_PER_STEP]

    def voice(self, chosen: Voice) -> Voice:
        if "timbre" in self._keeps:
            return Voice(chosen.pitch_hz, usual_formants(chosen.pitch_hz))
        if "sex" not in self._keeps or self._is_high is None:
            return chosen
        return in_register(chosen, VOICES["female" if self._is_high else "male"])

    def restore(self, parameters: Samples) -> None:
        """Puts what is kept in place of what the voice model made up, as if the model's own voice had it."""
        usual_hz = math.exp(self._range.middle)
        for frame, (row, window) in enumerate(zip(parameters, self._windows(), strict=True)):
            pitch_hz, coming_hz = self._pitches_hz[frame], self._pitches_hz[frame + _AHEAD_FRAMES]
            if "intonation" in self._keeps:
                if coming_hz:
                    steps = round(math.log(coming_hz / usual_hz) / self._range.spread / _STEP)
                    self._steps = max(-_MOST_STEPS, min(_MOST_STEPS, steps))
                self._contour += _GLIDE * (self._steps * _STEP * _USUAL_SPREAD - self._contour)
                row[PITCH] = math.log(MODEL_PITCH_HZ) + self._contour
            if "timbre" in self._keeps:
                row[ENVELOPE] = analysis.envelope(window, pitch_hz or MODEL_PITCH_HZ, usual_formants(usual_hz))

"""Lets through only the turns that sound like the user."""

import numpy as np

from voiceveil.dsp.filterbank import BANDS, FRAMES_PER_S, HOP_SAMPLES, log_mel, to_model_rate
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.steps import StepCutter
from voiceveil.models.speaker import SpeakerModel

_TICKS_PER_S, _AHEAD_TICKS = 10, 6
_TICK_FRAMES = FRAMES_PER_S // _TICKS_PER_S
_LONGEST_FRAMES, _PAUSE_FRAMES = 200, 30
# A frame is sound if it is this far over the recent floor, in nats. The floor is that of the last five seconds.
_OVER_FLOOR, _FLOOR_FRAMES = 2.5, 500
# The likeness that opens the gate, by the seconds that were heard. Short sounds resemble any template less.
_HEARD_S, _OPENS = (0.4, 1.2, 2.0), (0.09, 0.21, 0.27)
_STAYS_OPEN_BY = 0.04


class OwnVoiceGate:
    """It hears `delay_s` ahead, since a voice can't be told from its first sound."""

    delay_s = (_AHEAD_TICKS + 1) / _TICKS_PER_S

    def __init__(self, rate_hz: int, model: SpeakerModel, template: Samples) -> None:
        self._model, self._template, self._resampler = model, template, to_model_rate(rate_hz)
        self._tick = round(rate_hz / _TICKS_PER_S)
        self.delay_samples = (_AHEAD_TICKS + 1) * self._tick
        self.reset()

    def reset(self) -> None:
        self._resampler.reset()
        self._cutter = StepCutter(self._tick)
        self._unframed, self._held = silence(0), silence(_AHEAD_TICKS * self._tick)
        self._ready, self._gain = silence(self._tick), 0.0
        self._bands: Samples = np.zeros((0, BANDS), np.float32)

    def process(self, block: Samples) -> Samples:
        ready = np.concatenate([self._ready, *map(self._gated, self._cutter.cut(block))])
        self._ready = ready[len(block) :]
        return ready[: len(block)]

    def _gated(self, tick: Samples) -> Samples:
        unframed = np.concatenate([self._unframed, self._resampler.process(tick)])
        fresh = log_mel(unframed)
        self._unframed = unframed[len(fresh) * HOP_SAMPLES :]
        self._bands = np.concatenate([self._bands, fresh])[-_FLOOR_FRAMES:]
        leaving, self._held = np.split(np.concatenate([self._held, tick]), [self._tick])
        before, self._gain = self._gain, self._decide()
        return np.asarray(
            leaving * np.interp(np.arange(self._tick), (0, self._tick / 10), (before, self._gain)), np.float32
        )

    def _decide(self) -> float:
        """For the tick that leaves now, from the turn that it belongs to or that comes next."""
        levels = np.log(np.exp(self._bands[:, 4:60]).sum(1))
        sounding = np.flatnonzero(levels > max(np.quantile(levels, 0.05) + _OVER_FLOOR, levels.max() - 9))
        now = len(levels) - (_AHEAD_TICKS + 1) * _TICK_FRAMES
        turns = np.split(sounding, np.flatnonzero(np.diff(sounding) > _PAUSE_FRAMES) + 1)
        turn = next((each for each in turns if len(each) and each[-1] >= now - _TICK_FRAMES), None)
        if turn is None or turn[0] > now + 2 * _TICK_FRAMES:
            return self._gain
        bands = self._bands[max(0, turn[0] - 3) : turn[-1] + 4][-_LONGEST_FRAMES:]
        needed = np.interp(len(bands) / FRAMES_PER_S, _HEARD_S, _OPENS) - _STAYS_OPEN_BY * self._gain
        return float(self._model.embed_bands(bands) @ self._template > needed)

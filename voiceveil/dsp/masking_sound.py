"""What a loudspeaker plays to spoil other people's recordings of the user."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voiceveil.dsp.graph import Memory, Samples, silence
from voiceveil.dsp.jit import kernel
from voiceveil.dsp.masker import HIGH_HZ, LOW_HZ, SNR_DB, BandNoise

RATE_HZ = 16_000
LOUDEST_RMS, CEILING = 0.1, 0.35
_HOP, _WINDOW, _FFT_SIZE = 160, 768, 1024
_HOP_S, _BIN_HZ = _HOP / RATE_HZ, RATE_HZ / _FFT_SIZE
_TAPER = np.hanning(_WINDOW).astype(np.float32)
_VOICE_BINS, _HARMONIC_BINS = slice(5, 64), slice(5, 128)
_PITCH_LAGS = np.arange(RATE_HZ // 450, RATE_HZ // 65)
_COMBS = np.cos(2 * np.pi * np.outer(np.arange(_FFT_SIZE)[_HARMONIC_BINS], _PITCH_LAGS) / _FFT_SIZE)
_TAPER_LOSS = np.correlate(_TAPER, _TAPER, "full")[_WINDOW - 1 + _PITCH_LAGS] / (_TAPER @ _TAPER)
# Noise never reaches the first, whatever its spectrum. It may reach the second, which counts only just after the first.
_SURELY_VOICED, _VOICED, _TRUSTED_FRAMES = 0.5, 0.33, 40
# The share of speech's power that is periodic and under 1 kHz.
_VOICED_SHARE, _BY_CHANCE = 0.5, 0.3
_START_S, _HOLD_FRAMES, _FADE_S = 1.0, 70, 0.04


@dataclass(frozen=True)
class Recipe:
    """The bands' share of the power is `gains_db`, times the voice's own share to the power of `mirror`.

    Each also wanders at random by `wander_db`, over `wander_s`. The total follows the voice's level over `follow_s`.
    """

    edges_hz: tuple[float, ...] = (LOW_HZ, HIGH_HZ)
    gains_db: tuple[float, ...] = (0,)
    follow_s: float = 0.1
    mirror: float = 0
    wander_db: float = 0
    wander_s: float = 0.1
    snr_db: float = SNR_DB


# Found by benchmarks/room/masking_search.py: hiss that jumps between bands, most often those over 3.4 kHz.
SHAPED = Recipe(
    edges_hz=(200, 500, 1_000, 1_600, 2_400, 3_400, 4_600, 6_000, 7_800),
    gains_db=(-17.7, -14.2, -15.5, -4.7, -14.5, -4.6, 0, -4.7),
    follow_s=0.58,
    mirror=-0.19,
    wander_db=16.9,
    wander_s=0.33,
    snr_db=6,  # as easy to follow as even noise at 10
)


@kernel
def _harmonicity(spectra: Memory) -> Memory:
    """The autocorrelation's peak over pitch periods, with the spectrum whitened over 400 Hz.

    Beside it, the power under 1 kHz that repeats at that period. What noise adds by chance is taken off.
    """
    peaks = np.zeros((len(spectra), 2))
    for frame, spectrum in enumerate(spectra):
        sums, total = np.zeros(len(_PITCH_LAGS)), 1e-30
        for row, index in enumerate(range(_HARMONIC_BINS.start, _HARMONIC_BINS.stop)):
            whitened = spectrum[index] / (spectrum[max(0, index - 13) : index + 14].mean() + 1e-30)
            total += whitened
            for lag in range(len(sums)):
                sums[lag] += whitened * _COMBS[row, lag]
        low, period = spectrum[_VOICE_BINS], sums.argmax()
        periodic = (low * _COMBS[: len(low), period]).sum() / _TAPER_LOSS[period]
        peaks[frame] = sums[period] / total, periodic - _BY_CHANCE * max(0, low.sum() - periodic)
    return peaks


@kernel
def _smooth(rows: Memory, share: float, last: Memory) -> Memory:
    output = np.empty_like(rows)
    for index, row in enumerate(rows):
        last += share * (row - last)
        output[index] = last
    return output


class MaskingSound:
    """Takes the microphone's sound, and gives the noise alone.

    It follows only the power of voiced sound. Its own noise is not voiced, so it can't keep itself going.
    """

    delay_s = _HOP_S

    def __init__(self, recipe: Recipe = SHAPED, snr_db: float | None = None, seed: int | None = None) -> None:
        self._seed, snr_db = seed, recipe.snr_db if snr_db is None else snr_db
        self._recipe, self._gain = recipe, 10 ** (-snr_db / 10) / _VOICED_SHARE
        self._noise = BandNoise(RATE_HZ, recipe.edges_hz, 0.008, seed)
        self._starts = (np.array(recipe.edges_hz) / _BIN_HZ).astype(int)
        self.reset()

    def reset(self) -> None:
        bands = len(self._recipe.gains_db)
        self._noise.reset()
        self._random = np.random.default_rng(None if self._seed is None else [self._seed, 1])
        self._heard, self._made = silence(_WINDOW - _HOP), silence(_HOP)
        self._powers, self._wander = np.zeros(bands + 1), np.zeros(bands)
        self._amplitudes: Samples = np.zeros((1, bands), np.float32)
        self._speaking, self._unvoiced_frames = np.zeros(1), _HOLD_FRAMES
        self._voiced_s, self._last_harmonicity, self._trusted_frames = 0.0, 0.0, 0

    def process(self, block: Samples) -> Samples:
        heard = np.concatenate([self._heard, block])
        if len(heard) >= _WINDOW:
            frames = sliding_window_view(heard, _WINDOW)[::_HOP]
            self._made = np.concatenate([self._made, self._render(self._band_powers(frames))])
            heard = heard[len(frames) * _HOP :]
        output, self._made, self._heard = self._made[: len(block)], self._made[len(block) :], heard
        return output

    def _is_voiced(self, harmonicity: float) -> bool:
        lasting, self._last_harmonicity = min(harmonicity, self._last_harmonicity), harmonicity
        self._trusted_frames = _TRUSTED_FRAMES if lasting > _SURELY_VOICED else max(0, self._trusted_frames - 1)
        return lasting > _VOICED and self._trusted_frames > 0

    def _band_powers(self, frames: Samples) -> Memory:
        recipe = self._recipe
        spectra = np.abs(np.fft.rfft((frames - frames.mean(1, keepdims=True)) * _TAPER, _FFT_SIZE)).astype(float) ** 2
        spectra *= 2 / (_FFT_SIZE * float(_TAPER @ _TAPER))
        harmonicities, periodic = _harmonicity(spectra).T
        voiced = np.array([self._is_voiced(each) for each in harmonicities.tolist()])
        numbers = np.arange(len(frames))
        unvoiced_frames = numbers - np.maximum.accumulate(np.where(voiced, numbers, -1 - self._unvoiced_frames))
        self._unvoiced_frames = int(unvoiced_frames[-1])
        # However slowly the level follows, the sound ends soon after the speech.
        speaking = _smooth((unvoiced_frames < _HOLD_FRAMES)[:, None].astype(float), _HOP_S / _FADE_S, self._speaking)[
            :, 0
        ]
        voiced_s = self._voiced_s + np.cumsum(voiced) * _HOP_S
        self._voiced_s = float(voiced_s[-1])
        heard = np.column_stack([periodic, np.add.reduceat(spectra, self._starts, 1)[:, :-1]])
        powers = _smooth(heard * voiced[:, None], min(1, _HOP_S / recipe.follow_s), self._powers)
        share = min(1, _HOP_S / recipe.wander_s)
        dice = self._random.standard_normal((len(frames), len(self._wander))) * math.sqrt(2 / share - 1)
        shares = 10 ** ((recipe.gains_db + recipe.wander_db * _smooth(dice, share, self._wander)) / 10)
        shares *= (powers[:, 1:] + 1e-20) ** recipe.mirror
        total = (
            np.clip(self._gain * powers[:, 0], 0, LOUDEST_RMS**2) * speaking * np.minimum(1, voiced_s / _START_S) ** 2
        )
        return np.asarray(shares * (np.where(total > 1e-12, total, 0) / shares.sum(1))[:, None])

    def _render(self, powers: Memory) -> Samples:
        amplitudes = np.concatenate([self._amplitudes, np.sqrt(powers)]).astype(np.float32)
        self._amplitudes = amplitudes[-1:]
        ramp = np.linspace(0, 1, _HOP, endpoint=False, dtype=np.float32)[:, None]
        between = amplitudes[:-1, None] + np.diff(amplitudes, axis=0)[:, None] * ramp
        return self._noise.make(between.reshape(-1, amplitudes.shape[1])).clip(-CEILING, CEILING)

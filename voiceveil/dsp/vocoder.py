"""A source-filter vocoder: pulses and noise through minimum-phase filters that change every 10 ms."""

import math

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.frames import FRAME_S, FRAME_SAMPLES, RATE_HZ
from voiceveil.dsp.graph import Memory, Samples, silence
from voiceveil.dsp.jit import kernel


def _mel_spaced_hz(count: int) -> Memory:
    return np.asarray(700 * np.expm1(np.linspace(0, math.log1p(11_000 / 700), count)), np.float64)


ENVELOPE_HZ = _mel_spaced_hz(72)
NOISE_HZ = _mel_spaced_hz(10)
# The columns of a frame's parameters. Pitch and envelope are natural logarithms, of Hz and of amplitude.
PITCH, VOICING = 0, 1
NOISE_SHARE = slice(2, 2 + len(NOISE_HZ))
ENVELOPE = slice(NOISE_SHARE.stop, NOISE_SHARE.stop + len(ENVELOPE_HZ))
PARAMETER_COUNT = ENVELOPE.stop

FFT_SIZE = 768
_PULSE_REACH = 6
_BINS_HZ = np.linspace(0, RATE_HZ / 2, FFT_SIZE // 2 + 1)
_RISE = ((np.arange(FRAME_SAMPLES) + 0.5) / FRAME_SAMPLES).astype(np.float32)


def interpolation(from_hz: Memory, to_hz: Memory) -> Samples:
    return np.array([np.interp(to_hz, from_hz, row) for row in np.eye(len(from_hz))], np.float32)


def _minimum_phase(log_amplitudes: Samples) -> Samples:
    """The phase is the imaginary part of the spectrum of the cepstrum's doubled causal half."""
    cepstrum = np.fft.irfft(log_amplitudes)[:, : FFT_SIZE // 2]
    return np.fft.rfft(2 * cepstrum, FFT_SIZE).imag.astype(np.float32)


TO_AMPLITUDE, TO_NOISE_SHARE = interpolation(ENVELOPE_HZ, _BINS_HZ), interpolation(NOISE_HZ, ENVELOPE_HZ)
TO_PHASE = _minimum_phase(TO_AMPLITUDE)
# Keeps the rumble out of unvoiced sounds.
NOISE_TILT = np.interp(ENVELOPE_HZ, [0, 250], [-2.5, 0]).astype(np.float32)


@kernel
def _add_pulses(pitches_hz: Samples, memory: Memory, output: Samples) -> None:
    """Adds a band-limited pulse train of unit power, whose pitch glides from each frame to the next."""
    for index in range((len(pitches_hz) - 1) * FRAME_SAMPLES):
        frame, weight = index // FRAME_SAMPLES, _RISE[index % FRAME_SAMPLES]
        advance = (pitches_hz[frame] * (1 - weight) + pitches_hz[frame + 1] * weight) / RATE_HZ
        output[index + _PULSE_REACH] -= math.sqrt(advance)  # the train's mean
        memory[0] += advance
        if memory[0] >= 1:
            memory[0] -= 1
            for tap in range(2 * _PULSE_REACH):
                offset = tap - _PULSE_REACH + memory[0] / advance
                window = 0.5 + 0.5 * math.cos(math.pi * offset / _PULSE_REACH)
                output[index + tap] += np.sinc(offset) * window / math.sqrt(advance)


class Vocoder:
    """y = envelope * (sqrt(1 - share) * pulses + sqrt(share) * noise), cross-faded from frame to frame."""

    delay_s = FRAME_S / 2 + _PULSE_REACH / RATE_HZ

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._filters = np.zeros((2, 1, len(_BINS_HZ)), np.complex64)
        self._pitch_hz = np.float32(170)
        self._phase = np.zeros(1)
        self._pulse_tail, self._ringing = silence(2 * _PULSE_REACH), silence(FFT_SIZE)
        self._random = np.random.default_rng(0)

    def speak(self, parameters: Samples, gains: Samples) -> Samples:
        """10 ms of sound for each row of `parameters`. Frames with a gain of zero add exactly nothing."""
        count = len(parameters) * FRAME_SAMPLES
        filters = np.concatenate([self._filters, self._design(parameters, gains)], 1)
        self._filters = filters[:, -1:]
        rising, falling = self.excite(parameters[:, PITCH])
        responses = np.fft.irfft((falling * filters[:, :-1] + rising * filters[:, 1:]).sum(0))

        output = np.concatenate([self._ringing, silence(count)])
        for frame, response in enumerate(responses):
            output[frame * FRAME_SAMPLES : frame * FRAME_SAMPLES + FFT_SIZE] += response
        self._ringing = output[count:]
        return output[:count]

    def excite(self, log_pitches: Samples) -> NDArray[np.complex64]:
        """The spectra of each frame's sources, as (faded in or out, pulses or noise, frames, bins)."""
        count = len(log_pitches) * FRAME_SAMPLES
        pitches_hz = np.append(self._pitch_hz, np.clip(np.exp(log_pitches), 50, 500))
        pulses = np.concatenate([self._pulse_tail, silence(count)])
        _add_pulses(pitches_hz, self._phase, pulses)
        self._pitch_hz, self._pulse_tail = pitches_hz[-1], pulses[count:]
        sources = np.stack([pulses[:count], self._random.standard_normal(count, np.float32)])
        sources = sources.reshape(2, -1, FRAME_SAMPLES)
        return np.asarray(np.fft.rfft(np.stack([sources * _RISE, sources * _RISE[::-1]]), FFT_SIZE), np.complex64)

    @staticmethod
    def _design(parameters: Samples, gains: Samples) -> NDArray[np.complex64]:
        """The spectra of the pulses' filter and the noise's, as (2, frames, bins)."""
        voicing = np.clip(parameters[:, VOICING, None], 0, 1)
        tonal = np.clip(1 - (parameters[:, NOISE_SHARE] @ TO_NOISE_SHARE) ** 2, 0.01, 0.9999)
        shapes = np.stack([np.log(tonal) / 2, np.log(1 - tonal * voicing) / 2 + NOISE_TILT]) + parameters[:, ENVELOPE]
        amplitude, phase = np.exp(shapes @ TO_AMPLITUDE) * gains[:, None], shapes @ TO_PHASE
        amplitude[0] *= np.sqrt(voicing)
        filters = np.empty(phase.shape, np.complex64)
        filters.real, filters.imag = amplitude * np.cos(phase), amplitude * np.sin(phase)
        return filters

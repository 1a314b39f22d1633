"""A source-filter vocoder: pulses and noise through minimum-phase filters that change every 10 ms."""

import math

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.frames import FRAME_S, FRAME_SAMPLES, RATE_HZ
from voiceveil.dsp.graph import Memory, Samples, silence
from voiceveil.dsp.jit import kernel

Spectra = NDArray[np.complex64]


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


@kernel
def _fade_sources(pulses: Samples, noise: Samples, faded: Samples) -> None:
    for index in range(len(noise)):
        frame, place = divmod(index, FRAME_SAMPLES)
        for source, value in enumerate((pulses[index], noise[index])):
            faded[0, source, frame, place] = value * _RISE[place]
            faded[1, source, frame, place] = value * _RISE[FRAME_SAMPLES - 1 - place]


@kernel
def _shape(parameters: Samples, noise_shares: Samples, gains: Samples, shapes: Samples, levels: Samples) -> None:
    """The log envelope and the level of the pulses and of the noise, as (2, frames, ...)."""
    for frame, row in enumerate(parameters):
        voicing = min(max(row[VOICING], 0.0), 1.0)
        levels[0, frame], levels[1, frame] = gains[frame] * math.sqrt(voicing), gains[frame]
        for point, envelope in enumerate(row[ENVELOPE]):
            tonal = min(max(1 - noise_shares[frame, point] ** 2, 0.01), 0.9999)
            shapes[0, frame, point] = envelope + math.log(tonal) / 2
            shapes[1, frame, point] = envelope + math.log(1 - tonal * voicing) / 2 + NOISE_TILT[point]


@kernel
def _filter(sources: Spectra, amplitude: Samples, cosine: Samples, sine: Samples, last: Spectra, mix: Spectra) -> None:
    """Each frame fades in through its own filters, and out through the `last` ones."""
    for source in range(2):
        for frame in range(len(mix)):
            for index in range(mix.shape[1]):
                at = source, frame, index
                new = np.complex64(complex(amplitude[at] * cosine[at], amplitude[at] * sine[at]))
                rising, falling = sources[0, source, frame, index], sources[1, source, frame, index]
                mix[frame, index] += rising * new + falling * last[source, index]
                last[source, index] = new


class Vocoder:
    """y = envelope * (sqrt(1 - share) * pulses + sqrt(share) * noise), cross-faded from frame to frame."""

    delay_s = FRAME_S / 2 + _PULSE_REACH / RATE_HZ

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._filters = np.zeros((2, len(_BINS_HZ)), np.complex64)
        self._pitch_hz = np.full(1, 170, np.float32)
        self._phase = np.zeros(1)
        self._pulse_tail, self._ringing = silence(2 * _PULSE_REACH), silence(FFT_SIZE)
        self._random = np.random.default_rng(0)

    def speak(self, parameters: Samples, gains: Samples) -> Samples:
        """10 ms of sound for each row of `parameters`. Frames with a gain of zero add exactly nothing."""
        frames = len(parameters)
        if not (gains.any() or self._ringing.any() or self._filters.any()):
            return silence(frames * FRAME_SAMPLES)
        shapes, levels = np.empty((2, frames, len(ENVELOPE_HZ)), np.float32), np.empty((2, frames, 1), np.float32)
        _shape(parameters, parameters[:, NOISE_SHARE] @ TO_NOISE_SHARE, gains, shapes, levels)
        amplitude, phase = np.exp(shapes @ TO_AMPLITUDE) * levels, shapes @ TO_PHASE
        mix = np.zeros((frames, len(_BINS_HZ)), np.complex64)
        _filter(self.excite(parameters[:, PITCH]), amplitude, np.cos(phase), np.sin(phase), self._filters, mix)

        output = np.concatenate([self._ringing, silence(frames * FRAME_SAMPLES)])
        for frame, response in enumerate(np.fft.irfft(mix, norm="ortho")):
            output[frame * FRAME_SAMPLES : frame * FRAME_SAMPLES + FFT_SIZE] += response
        self._ringing = output[-FFT_SIZE:]
        return output[:-FFT_SIZE]

    def excite(self, log_pitches: Samples) -> Spectra:
        """The spectra of each frame's sources, as (faded in or out, pulses or noise, frames, bins)."""
        count = len(log_pitches) * FRAME_SAMPLES
        pitches_hz = np.concatenate([self._pitch_hz, np.minimum(np.maximum(np.exp(log_pitches), 50), 500)])
        pulses = np.concatenate([self._pulse_tail, silence(count)])
        _add_pulses(pitches_hz, self._phase, pulses)
        self._pitch_hz, self._pulse_tail = pitches_hz[-1:], pulses[count:]
        faded = np.zeros((2, 2, len(log_pitches), FFT_SIZE), np.float32)
        _fade_sources(pulses, self._random.standard_normal(count, np.float32), faded)
        # numpy is quicker with this norm than with its default.
        return np.asarray(np.fft.rfft(faded, norm="ortho"), np.complex64)

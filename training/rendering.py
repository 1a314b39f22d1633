"""The vocoder in torch, at 16 kHz, so that a listener's gradient can reach the voice model."""

import torch
from torch import Tensor

from voiceveil.dsp import vocoder
from voiceveil.dsp.frames import FRAME_SAMPLES, RATE_HZ
from voiceveil.dsp.timbre import TimbreShift
from voiceveil.dsp.vocoder import ENVELOPE, NOISE_SHARE, PITCH, VOICING
from voiceveil.voices import Voice

_SIZE, _HOP = vocoder.FFT_SIZE * 16_000 // RATE_HZ, FRAME_SAMPLES * 16_000 // RATE_HZ
_BINS = _SIZE // 2 + 1
_TO_AMPLITUDE, _TO_PHASE = (torch.tensor(matrix[:, :_BINS]) for matrix in (vocoder.TO_AMPLITUDE, vocoder.TO_PHASE))


def render(parameters: Tensor, gains: Tensor, voice: Voice) -> Tensor:
    """The gradient passes through the amplitudes. Pitch, voicing and phase count as given.

    Voicing that follows the listeners learns to flicker from frame to frame, which sounds rough.
    """
    shift = TimbreShift(voice.pitch_hz, voice.formants)
    moved = shift.apply(parameters.detach().numpy())
    voiced = torch.from_numpy(moved[:, VOICING, None])
    tonal = (1 - (parameters[:, NOISE_SHARE] @ torch.from_numpy(vocoder.TO_NOISE_SHARE)) ** 2).clamp(0.01, 0.9999)
    shapes = torch.stack([tonal.log() / 2, (1 - tonal * voiced).log() / 2 + torch.from_numpy(vocoder.NOISE_TILT)])
    shapes = shapes + parameters[:, ENVELOPE] @ torch.from_numpy(shift.matrix)
    levels = torch.stack([voiced, torch.ones_like(voiced)]) * gains[:, None]
    phase = shapes.detach() @ _TO_PHASE
    filters = (shapes @ _TO_AMPLITUDE).exp() * levels * torch.polar(torch.ones_like(phase), phase)
    rising, falling = torch.from_numpy(vocoder.Vocoder().excite(moved[:, PITCH])[..., :_BINS])
    mix = (falling[:, 1:] * filters[:, :-1] + rising[:, 1:] * filters[:, 1:]).sum(0)
    responses = torch.fft.irfft(mix, norm="ortho")
    length = (len(responses) - 1) * _HOP + _SIZE
    return torch.nn.functional.fold(responses.T, (1, length), (1, _SIZE), stride=(1, _HOP)).flatten()

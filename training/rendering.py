"""The codes and the vocoder in torch, at 16 kHz, so that a listener's gradient can reach the models."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import fold, one_hot, pad

from training import augment
from voiceveil.dsp import vocoder
from voiceveil.dsp.frames import FRAME_SAMPLES, RATE_HZ
from voiceveil.dsp.timbre import shift_to
from voiceveil.dsp.vocoder import ENVELOPE, NOISE_SHARE, PITCH, VOICING
from voiceveil.models.anonymizer import FADE_FRAMES
from voiceveil.models.codes import ABSENT, CANDIDATES, NATS_PER_RANK, SILENCE, STATE_COUNT
from voiceveil.models.encoder import LOOKAHEAD_FRAMES
from voiceveil.voices import DEFAULT_VOICE, VOICES, Voice

_SIZE, _HOP = vocoder.FFT_SIZE * augment.RATE_HZ // RATE_HZ, FRAME_SAMPLES * augment.RATE_HZ // RATE_HZ
_BINS = _SIZE // 2 + 1
LAG_SAMPLES = round((LOOKAHEAD_FRAMES - 0.5) * _HOP)
# The default voice gets more than its share of the listeners' time.
NAMED = [VOICES[name] for name in (DEFAULT_VOICE, DEFAULT_VOICE, *VOICES)]


def coded(scores: Tensor) -> tuple[Tensor, Tensor]:
    """The shares that the codes give, with the gradient of the unrounded ones, and each frame's gain.

    It is `quantize` and `Fade` over again, so that a batch stays on the GPU. Change them together.
    """
    best, states = scores.detach().topk(CANDIDATES)
    ranks = ((best[..., :1] - best) / NATS_PER_RANK).round()
    weights = (-NATS_PER_RANK * ranks).exp() * (ranks < ABSENT)
    shares = torch.zeros_like(scores).scatter(-1, states, weights / weights.sum(-1, keepdim=True))
    silent = scores[..., SILENCE].exp() >= 0.75
    shares = shares.where(~silent[..., None], one_hot(torch.full_like(states[..., 0], SILENCE), STATE_COUNT))
    recent = pad(shares[..., SILENCE] < 1, (FADE_FRAMES - 1, 0)).unfold(-1, FADE_FRAMES, 1)
    gains = (recent * torch.linspace(1 / FADE_FRAMES, 1, FADE_FRAMES, device=scores.device)).amax(-1)
    return shares + (scores.exp() - scores.detach().exp()), gains


class Renderer(nn.Module):
    """The gradient passes through the amplitudes. Pitch, voicing and phase count as given.

    Voicing that follows the listeners learns to flicker from frame to frame, which sounds rough.
    """

    def __init__(self) -> None:
        super().__init__()
        constants = {
            "to_amplitude": vocoder.TO_AMPLITUDE[:, :_BINS],
            "to_phase": vocoder.TO_PHASE[:, :_BINS],
            "to_noise_share": vocoder.TO_NOISE_SHARE,
            "noise_tilt": vocoder.NOISE_TILT,
            "rise": (np.arange(_HOP) + 0.5) / _HOP,
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(np.array(values, np.float32)), persistent=False)

    def _sources(self, pitches_hz: Tensor) -> Tensor:
        """Pulses and noise, as (2, batch, frames, samples), with the power that the vocoder's have below 8 kHz."""
        gliding_hz = torch.lerp(pitches_hz.roll(1, 1)[..., None], pitches_hz[..., None], self.rise)
        turns = (gliding_hz.flatten(1).double() / augment.RATE_HZ).cumsum(1).reshape(gliding_hz.shape)
        turns, count = (turns - turns.round()).float(), 2 * (augment.RATE_HZ / 2 / gliding_hz).floor() + 1
        pulses = (count * (count * turns).sinc() / turns.sinc() - 1) * (gliding_hz / RATE_HZ).sqrt()
        return torch.stack([pulses, torch.randn_like(pulses) * math.sqrt(augment.RATE_HZ / RATE_HZ)])

    def forward(self, parameters: Tensor, gains: Tensor, voices: list[Voice]) -> Tensor:
        """(batch, frames, parameters) to (batch, samples). The rows take turns in the `voices`."""
        shifts = [shift_to(voice.pitch_hz, voice.formants, voice.quirks) for voice in voices]
        turns = [shifts[row % len(shifts)] for row in range(len(parameters))]
        parameters = parameters @ parameters.new_tensor(np.array([shift.matrix for shift in turns]))
        parameters = parameters + parameters.new_tensor(np.array([shift.offset for shift in turns]))[:, None]
        voiced = (parameters[..., VOICING, None] > 0.5).float()
        tonal = (1 - (parameters[..., NOISE_SHARE].relu() @ self.to_noise_share) ** 2).clamp(0.01, 0.9999)
        shapes = torch.stack([tonal.log() / 2, (1 - tonal * voiced).log() / 2 + self.noise_tilt])
        shapes = shapes + parameters[..., ENVELOPE]
        levels = torch.stack([voiced, torch.ones_like(voiced)]) * gains[..., None]
        phase = shapes.detach() @ self.to_phase
        filters = (shapes @ self.to_amplitude).exp() * torch.polar(levels.expand_as(phase), phase)
        sources = self._sources(parameters[..., PITCH].detach().exp().clamp(50, 500))
        rising, falling = (torch.fft.rfft(sources * fade, _SIZE) for fade in (self.rise, 1 - self.rise))
        responses = torch.fft.irfft((rising * filters + falling * pad(filters, (0, 0, 1, -1))).sum(0))
        length = (responses.shape[1] - 1) * _HOP + _SIZE
        return fold(responses.mT, (1, length), (1, _SIZE), stride=(1, _HOP)).flatten(1)

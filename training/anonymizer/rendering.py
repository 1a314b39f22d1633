"""The voices and the vocoder in torch, at 16 kHz, so that a listener's gradient can reach the models."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from training.anonymizer.layers import Past
from training.anonymizer.networks import Decoder
from training.material import augment
from voiceveil.dsp import vocoder
from voiceveil.dsp.frames import FRAME_SAMPLES, RATE_HZ
from voiceveil.dsp.timbre import TimbreShift
from voiceveil.dsp.vocoder import ENVELOPE, NOISE_SHARE, PITCH, VOICING
from voiceveil.models.anonymizer import FADE_FRAMES
from voiceveil.voices import CAST, DEFAULT_VOICE, NUMBER_BYTES, VOICES, drawn, voice_named

_SIZE, _HOP = vocoder.FFT_SIZE * augment.RATE_HZ // RATE_HZ, FRAME_SAMPLES * augment.RATE_HZ // RATE_HZ
_BINS = _SIZE // 2 + 1


def fade_gains(is_speech: Tensor) -> Tensor:
    """What `Fade` gives, for (batch, frames)."""
    recent = pad(is_speech.float(), (FADE_FRAMES - 1, 0)).unfold(-1, FADE_FRAMES, 1)
    return (recent * torch.linspace(1 / FADE_FRAMES, 1, FADE_FRAMES)).amax(-1)


class Voices:
    """Named and drawn voices, in the shares in which they are trained. Their traits keep the meaning that they have."""

    def __init__(self, traits_path: Path) -> None:
        rng = np.random.default_rng(0)
        voices = [VOICES[DEFAULT_VOICE]] * 160 + [*VOICES.values()] * 40 + [*CAST] * 6
        voices += [voice_named(drawn(rng.bytes(NUMBER_BYTES))) for _ in range(200)]
        shifts = [TimbreShift(voice.pitch_hz, voice.formants, voice.quirks) for voice in voices]
        self.count, traits = len(voices), torch.tensor([voice.traits for voice in voices])
        with np.load(traits_path) as stored:
            tables = [torch.tensor(stored[name]).float() for name in ("biases", "exits")]
        self._biases, self._exits = (torch.tensordot(traits, table, 1) for table in tables)
        self._matrices = torch.tensor(np.array([shift.matrix for shift in shifts]))
        self._offsets = torch.tensor(np.array([shift.offset for shift in shifts]))

    def parameters(self, decoder: Decoder, embedded: Tensor, chosen: Tensor) -> Tensor:
        """What `VoiceModel` gives, with each row in its `chosen` voice."""
        with torch.autocast("cpu", torch.bfloat16):
            hidden = decoder.hidden(embedded, self._biases[chosen, None], Past()).float()
        return decoder(hidden) + pad(hidden, (0, 1), value=1) @ self._exits[chosen]

    def shifted(self, parameters: Tensor, chosen: Tensor) -> Tensor:
        return parameters @ self._matrices[chosen] + self._offsets[chosen, None]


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

    def forward(self, parameters: Tensor, gains: Tensor) -> Tensor:
        """(batch, frames, parameters) to (batch, samples). The sound reaches each frame's parameters at its end."""
        voiced = (parameters[..., VOICING, None] > 0.5).float()
        tonal = (1 - (parameters[..., NOISE_SHARE].relu() @ self.to_noise_share) ** 2).clamp(0.01, 0.9999)
        shapes = torch.stack([tonal.log() / 2, (1 - tonal * voiced).log() / 2 + self.noise_tilt])
        shapes = shapes + parameters[..., ENVELOPE]
        levels = torch.stack([voiced, torch.ones_like(voiced)]) * gains[..., None]
        phase = shapes.detach() @ self.to_phase
        filters = (shapes @ self.to_amplitude).clamp(max=6).exp() * torch.polar(levels.expand_as(phase), phase)
        sources = self._sources(parameters[..., PITCH].detach().exp().clamp(50, 500))
        rising, falling = (torch.fft.rfft(sources * fade, _SIZE) for fade in (self.rise, 1 - self.rise))
        responses = torch.fft.irfft((rising * filters + falling * pad(filters, (0, 0, 1, -1))).sum(0))
        parts = pad(responses, (0, -_SIZE % _HOP)).split(_HOP, 2)
        return sum(pad(part, (0, 0, late, len(parts) - late)) for late, part in enumerate(parts)).flatten(1)

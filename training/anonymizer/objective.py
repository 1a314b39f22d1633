"""The losses of one step of training."""

import copy
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, max_pool1d, pad, smooth_l1_loss

from training.anonymizer.crops import FRAMES, Examples
from training.anonymizer.examples import HOP, Labels
from training.anonymizer.layers import Past
from training.anonymizer.listener import Listener, distance
from training.anonymizer.networks import FEATURE_COUNT, Head, VoiceNetwork
from training.anonymizer.privacy import SexAdversary, TalkerVariance, disguised
from training.anonymizer.reference import SILENCE, STATE_COUNT, reference_classifier, reference_voice
from training.anonymizer.rendering import Renderer, Voices, fade_gains
from voiceveil.dsp.vocoder import ENVELOPE, NOISE_SHARE, PITCH, VOICING
from voiceveil.models.codes import FRAMES_PER_CODE

_SOUND_CROPS, _DROPPED_FEATURES, _SEX_STRENGTH = 4, 0.1, 0.15


@dataclass(frozen=True)
class Stage:
    """Each crop keeps as many numbers of its codes as one of the `widths` says, under a draw within `draws`."""

    name: str
    steps: int
    crops: int
    rates: dict[str, float]
    weights: dict[str, float]
    widths: tuple[int, ...]
    draws: tuple[float, float]


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1e-3)


def _by_code(frames: Tensor) -> Tensor:
    return frames.unflatten(1, (-1, FRAMES_PER_CODE))


def _pitch_loss(heard: Tensor, pitch: Tensor) -> Tensor:
    """The pitch is measured from the crop's own middle, in units of its own spread."""
    is_voiced = (pitch > 0).float()
    weights = is_voiced / (is_voiced.sum(1, keepdim=True) + 1)
    relative = (pitch - (weights * pitch).sum(1, keepdim=True)).clamp(-0.6, 0.6)
    relative = relative / (1.25 * (weights * relative.abs()).sum(1, keepdim=True)).clamp(min=0.1)
    return _mean(
        smooth_l1_loss(heard.expand(-1, -1, FRAMES_PER_CODE).flatten(1), relative, reduction="none"), is_voiced
    )


def _texture(spectra: Tensor, weights: Tensor) -> Tensor:
    """A voice's sound without its words: each band's mean and swing, and its changes over time and frequency."""
    weights = weights[..., None] / (weights.sum(1)[:, None, None] + 1)
    mean = (weights * spectra).sum(1, keepdim=True)
    in_time, in_frequency = pad(spectra.diff(dim=1), (0, 0, 1, 0)), pad(spectra.diff(dim=2), (1, 0))
    changes = spectra - mean, in_time, pad(in_time.diff(dim=1), (0, 0, 1, 0)), in_frequency
    changes = *changes, pad(in_frequency.diff(dim=2), (1, 0))
    return torch.stack([mean[:, 0], *((weights * each.abs()).sum(1) for each in changes)])


def _with_smooth_gradient(parameters: Tensor) -> Tensor:
    """The same values. Left alone, the listeners add fine ripples over time and frequency, which sound rough."""
    smooth = parameters[:, None, :, ENVELOPE]
    for size in ((3, 3), (2, 2), (2, 2)):
        smooth = avg_pool2d(smooth, size, 1)
    smooth = pad(smooth, (2, 2, 2, 2), "replicate")[:, 0]
    rest = parameters[..., : ENVELOPE.start]
    return torch.cat([rest, parameters[..., ENVELOPE].detach() + (smooth - smooth.detach())], 2)


class Objective:
    def __init__(self, work: Path, reference: Path, listener: str) -> None:
        self._speech, self._sounds = Examples(work, is_speech=True), Examples(work, is_speech=False)
        self._listener, self._voices, self._render = Listener(listener), Voices(reference / "traits.npz"), Renderer()
        self._embedding, self._reference = reference_voice(reference)
        head, voice = Head(reference_classifier(reference)[0]), VoiceNetwork()
        voice.decoder = copy.deepcopy(self._reference)
        self._reference.requires_grad_(False)
        self._talker_variance = TalkerVariance(self._speech.group_count)
        self.networks = nn.ModuleDict({"head": head, "voice": voice, "adversary": SexAdversary()})

    def losses(self, stage: Stage) -> dict[str, Tensor]:
        count, head, voice = stage.crops, self.networks.head, self.networks.voice
        crops, sounds = self._speech.draw(count), self._sounds.draw(_SOUND_CROPS)
        labels, features = crops.labels, torch.cat([crops.features, sounds.features])
        shares = torch.zeros(count, FRAMES, STATE_COUNT).scatter_add(2, labels.states, labels.shares)
        is_speech = _by_code(torch.cat([labels.is_speech, sounds.labels.is_speech]).float())
        # Whole channels go missing, so that it leans on no one cue.
        is_kept = torch.rand(len(features), 1, FEATURE_COUNT) > _DROPPED_FEATURES
        with torch.autocast("cpu", torch.bfloat16):
            hidden = head.trunk(features * is_kept / (1 - _DROPPED_FEATURES), Past())
        codes, speech, pitch = head.outputs(hidden.float(), Past(), is_speech.amax(2))
        codes, is_spoken = codes[:count], is_speech[:count].amax(2, keepdim=True)
        is_open = (speech[:count].sigmoid() > 0.25).float()
        widths = torch.tensor(stage.widths)[torch.randint(len(stage.widths), (count,))]
        sent = torch.cat([disguised(codes, widths, stage.draws) * is_open.amax(2, keepdim=True), is_open], 2)
        chosen, gains = torch.randint(self._voices.count, (count,)), fade_gains(is_open.flatten(1))
        with torch.autocast("cpu", torch.bfloat16):
            embedded = voice.expander(sent, Past()).float()
        parameters = self._voices.parameters(voice.decoder, embedded, chosen)
        losses = {
            "speech": binary_cross_entropy_with_logits(speech, is_speech),
            "pitch": _pitch_loss(pitch[:count], labels.pitch * labels.is_speech),
            "talker": self._talker_variance(codes, shares, crops),
            "sex": self.networks.adversary(codes * is_spoken, crops.sex, _SEX_STRENGTH),
        } | self._imitation(embedded, parameters, shares, labels, chosen, gains)
        if "listener" in stage.weights:
            made = self._render(self._voices.shifted(_with_smooth_gradient(parameters), chosen), gains)
            # The vocoder reaches a frame's parameters at its end, and they describe its middle.
            heard, real = self._listener.hear(made, HOP, FRAMES), self._listener.hear(crops.audio, HOP // 2, FRAMES)
            losses["listener"] = distance(heard, real, 0.2 + max_pool1d(is_spoken.mT, 5, 1, 2)[:, 0])
        return {name: losses[name] for name in stage.weights}

    def _imitation(
        self, embedded: Tensor, parameters: Tensor, shares: Tensor, labels: Labels, chosen: Tensor, gains: Tensor
    ) -> dict[str, Tensor]:
        """How far the voice is from the reference's. Its spectra count for less where the reference was unsure."""
        with torch.no_grad():
            embedding = shares @ self._embedding
            wanted = self._voices.parameters(self._reference, embedding, chosen)
            wanted[..., VOICING] = wanted[..., VOICING].maximum((labels.pitch > 0).float())
            is_known = (shares[..., SILENCE] < 0.99) | ~labels.is_speech
            spoken = gains * is_known
            sureness = shares[..., 1:].unflatten(2, (-1, 3)).sum(3).amax(2).maximum(shares[..., SILENCE])
        made, wanted = (each / self._reference.spread for each in (parameters, wanted))
        error = made - wanted
        envelope, pitch = error[..., ENVELOPE], error[..., PITCH]
        spectrum = envelope.abs().mean(2) + envelope.diff(dim=2).abs().mean(2)
        melody = 0.1 * pitch.square() + 0.5 * pad(pitch.diff(dim=1), (1, 0)).abs()
        bands = slice(NOISE_SHARE.start, ENVELOPE.stop)
        return {
            "embedding": _mean((embedded - embedding).square().mean(2), is_known),
            "spectrum": _mean(spectrum + 0.2 * error[..., NOISE_SHARE].square().mean(2), spoken * sureness**2),
            "flutter": _mean(envelope.diff(dim=1).abs().mean(2), spoken[:, 1:]),
            "melody": _mean(melody + 0.2 * error[..., VOICING].square(), gains),
            "texture": (_texture(made[..., bands], spoken) - _texture(wanted[..., bands], spoken)).abs().mean(),
        }

"""One step of tuning the whole anonymizer: its losses, and how far each network follows them."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from training.adversary import Adversary, known_loss
from training.classifier import WIDTH
from training.crops import STEPS, Batch
from training.descent import Descent
from training.layers import Past
from training.listeners import Wav2Vec2, Whisper
from training.rendering import LAG_SAMPLES, NAMED, Renderer, coded
from training.voice import reading_loss, regression_loss
from voiceveil.models.codes import STATE_COUNT
from voiceveil.models.encoder import LOOKAHEAD_FRAMES

_LISTENER_FRAMES, _LISTENER_LAG = 2, LOOKAHEAD_FRAMES // 2  # theirs last 20 ms
# The readings and drift hold the voice to its own sound. Flutter keeps out changes from frame to frame, which the
# recognizers ignore and which sound rough. With a hint, the classifier's last layer predicts wav2vec2's.
LOSS_WEIGHTS = {
    "whisper": 10,
    "wav2vec2": 3,
    "readings": 1,
    "drift": 0.5,
    "flutter": 3,
    "states": 1,
    "hint": 2,
    "sex": 1,
    "speaker": 1,
}
_RATES_AND_DECAYS = {
    "context": (2e-3, 0),
    "classifier": (6e-4, 0.1),
    "voice": (5e-4, 0),
    "hint": (2e-3, 0.1),
    "adversary": (3e-3, 0.1),
}


class Lesson:
    """`strengths` scales what the gradients of `listeners`, `sex` and `speaker` do to the codes."""

    def __init__(self, models: nn.ModuleDict, peers: Tensor, strengths: dict[str, float], device: str) -> None:
        self._strengths, self._device = strengths, device
        self._whisper, self._wav2vec2 = Whisper().to(device), Wav2Vec2().to(device)
        self._untuned, self._render = copy.deepcopy(models.voice).requires_grad_(False), Renderer().to(device)
        self._untuned.to(device).eval()
        helpers = {"hint": nn.Linear(WIDTH, _LISTENER_FRAMES * Wav2Vec2.WIDTH), "adversary": Adversary(peers)}
        self.networks = nn.ModuleDict({**models, **helpers}).to(device)
        self._descents = [Descent(self.networks[name], *pace) for name, pace in _RATES_AND_DECAYS.items()]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        networks, batch = self.networks, Batch(*(each.to(self._device, non_blocking=True) for each in batch))
        count, rows = len(batch.clean), len(batch.heard)
        with torch.no_grad():
            features = networks.ear(batch.heard.float().reshape(-1, 1), Past()).reshape(rows, STEPS, -1)
        with torch.autocast(self._device, torch.bfloat16, self._device == "cuda"):
            hidden = networks.classifier.hidden(networks.context.whole(features), Past())
        scores = networks.classifier.scores(hidden.float())
        shares, gains = coded(scores.reshape(rows, -1, STATE_COUNT))
        read, shares, gains = shares[-len(batch.parameters) :].detach(), shares[:count], gains[:count]
        voice = networks.voice.eval()
        spoken = voice.unscaled(shares.detach().lerp(shares, self._strengths["listeners"]), Past())
        made = self._render(spoken, gains, NAMED)
        real = batch.clean[:, :-LAG_SAMPLES].float()
        made = made[:, LAG_SAMPLES:][:, : real.shape[1]]
        (whisper, _), (wav2vec2, wanted) = (each(made, real) for each in (self._whisper, self._wav2vec2))
        hints = networks.hint(hidden[:count].float()).reshape(count, -1, Wav2Vec2.WIDTH)[:, _LISTENER_LAG:]
        now, before = (each.scaled(shares.detach(), Past()) for each in (voice, self._untuned))
        return networks.adversary(shares, batch, self._strengths) | {
            "whisper": whisper,
            "wav2vec2": wav2vec2,
            "readings": reading_loss(voice, read, batch.parameters),
            "drift": regression_loss(now, before, gains),
            "flutter": (now - before).diff(dim=1).abs().mean(),
            "states": known_loss(scores, batch.targets.flatten()),
            "hint": 1 - cosine_similarity(hints, wanted[:, : hints.shape[1]], -1).mean(),
        }

    def learn(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        self.networks.train()
        losses, (first, *others) = self.losses(batch), self._descents
        first.step(sum(LOSS_WEIGHTS[name] * loss for name, loss in losses.items()), progress, *others)
        return {name: loss.detach() for name, loss in losses.items()}

    @torch.no_grad()
    def examine(self, batch: Batch) -> dict[str, Tensor]:
        """The adversary's losses are left out, since it knows none of these speakers."""
        self.networks.eval()
        return {name: loss for name, loss in self.losses(batch).items() if name not in ("speaker", "sex")}

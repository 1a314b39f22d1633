"""Guesses speaker and sex from the codes. Its gradient, reversed, teaches the encoder to hide them."""

from torch import Tensor, nn

from training.crops import Batch
from training.examples import UNKNOWN
from training.temporal import Dilated, stacked
from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.models.codes import STATE_COUNT

_WIDTH = 192


def known_loss(scores: Tensor, truth: Tensor) -> Tensor:
    """Cross entropy, which is zero and not NaN where nothing is known."""
    return nn.functional.cross_entropy(scores, truth, reduction="sum") / (truth != UNKNOWN).sum().clamp(min=1)


class Guesser(nn.Module):
    def __init__(self, choices: int) -> None:
        super().__init__()
        layers = (Dilated(_WIDTH, spacing, _WIDTH) for spacing in (1, 2))
        self.listen = nn.Sequential(nn.Linear(FRAMES_PER_STEP * STATE_COUNT, _WIDTH), *layers, nn.ReLU())
        self.guess = nn.Sequential(nn.BatchNorm1d(_WIDTH), nn.Linear(_WIDTH, choices))

    def forward(self, shares: Tensor, strength: float) -> Tensor:
        shares = shares.detach() - strength * (shares - shares.detach())
        # The root brings out the unlikely candidates, which say most about the speaker.
        return self.guess(self.listen(stacked((shares + 0.02).sqrt() - 0.02**0.5, FRAMES_PER_STEP)).mean(1))


class Adversary(nn.Module):
    """It tells a speaker only from their `peers`, or the encoder would garble accents to hide the data set."""

    def __init__(self, peers: Tensor) -> None:
        super().__init__()
        self.register_buffer("peers", peers)
        self.sex, self.speaker = Guesser(2), Guesser(len(peers))

    def forward(self, shares: Tensor, batch: Batch, strengths: dict[str, float]) -> dict[str, Tensor]:
        speakers = self.speaker(shares, strengths["speaker"]).where(self.peers[batch.speakers.clamp(min=0)], -1e4)
        return {
            "sex": known_loss(self.sex(shares, strengths["sex"]), batch.sexes),
            "speaker": known_loss(speakers, batch.speakers),
        }

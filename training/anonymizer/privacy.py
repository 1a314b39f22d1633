"""The parts of training that keep the speaker out of the codes."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from training.anonymizer.crops import UNKNOWN_SEX, Crops
from training.anonymizer.networks import FRAMES_PER_CODE, TRAINED_WIDTH
from training.anonymizer.reference import STATE_COUNT
from training.network.temporal import Dilated, stacked
from voiceveil.models.codes import LARGEST_LEVEL, LEVEL_STEP
from voiceveil.models.draw import WAVE_COUNT

_NOISE, _LARGEST = 0.17, LARGEST_LEVEL * LEVEL_STEP
# A little rougher than the draw that ships, which was chosen afterwards.
_CODE_FREQUENCY, _MOTION_FREQUENCY = 0.8, 0.3
_ADVERSARY_WIDTH = 192


def disguised(codes: Tensor, widths: Tensor, strengths: tuple[float, float]) -> Tensor:
    """The first `widths` numbers of each row's codes, under a draw of its own and noise that stands for rounding."""
    rows = len(codes)
    is_kept = (torch.arange(TRAINED_WIDTH) < widths[:, None])[:, None]
    with torch.no_grad():
        change = (codes - pad(codes, (0, 0, 1, -1))) * is_kept
        inputs = (
            torch.cat([_CODE_FREQUENCY * codes * is_kept, _MOTION_FREQUENCY * change], 2) / widths[:, None, None].sqrt()
        )
        waves = (
            inputs @ torch.randn(rows, 2 * TRAINED_WIDTH, WAVE_COUNT) + 2 * math.pi * torch.rand(rows, 1, WAVE_COUNT)
        ).sin()
        shift, lag = (waves @ torch.randn(rows, WAVE_COUNT, TRAINED_WIDTH + 1) * (2 / WAVE_COUNT) ** 0.5).split(
            TRAINED_WIDTH, 2
        )
        moved = torch.empty(rows, 1, 1).uniform_(*strengths) * (shift - lag * change) + _NOISE * torch.randn_like(codes)
    return (codes + moved).clamp(-_LARGEST, _LARGEST) * is_kept


class TalkerVariance(nn.Module):
    """The variance between talkers of each phone's mean code, which is what an attacker with a long call measures.

    Two crops of one talker share nothing else, so the product of their deviations estimates it without bias.
    """

    def __init__(self, group_count: int) -> None:
        super().__init__()
        # The last column counts the frames. Each language has means of its own, so that it may keep its own sounds.
        self.sums = nn.Buffer(torch.zeros(group_count, STATE_COUNT // 3, TRAINED_WIDTH + 1))

    def forward(self, codes: Tensor, shares: Tensor, crops: Crops) -> Tensor:
        phones = shares[..., 1:].unflatten(2, (-1, 3)).sum(3).unflatten(1, (-1, FRAMES_PER_CODE)).mean(2)
        sums = phones.mT @ pad(codes, (0, 1), value=1)
        usual, counts = self.sums[crops.group], sums[..., -1:]
        deviations = (sums[..., :-1] - counts * usual[..., :-1] / (usual[..., -1:] + 1e-3)) / (counts + 3)
        self.sums.mul_(0.99).index_add_(0, crops.group, sums.detach())
        weights = (counts[::2] * counts[1::2]).detach().sqrt() * crops.is_pair[::2, None, None]
        return (weights * deviations[::2] * deviations[1::2]).mean(2).sum() / (weights.sum() + 1)


class SexAdversary(nn.Module):
    """Guesses sex from the codes. Its gradient, reversed and times `strength`, teaches the encoder to hide it."""

    def __init__(self) -> None:
        super().__init__()
        layers = (Dilated(_ADVERSARY_WIDTH, spacing, _ADVERSARY_WIDTH) for spacing in (1, 2))
        self.listen = nn.Sequential(nn.Linear(2 * TRAINED_WIDTH, _ADVERSARY_WIDTH), *layers, nn.ReLU())
        self.guess = nn.Sequential(nn.BatchNorm1d(_ADVERSARY_WIDTH), nn.Linear(_ADVERSARY_WIDTH, 1))

    def forward(self, codes: Tensor, sex: Tensor, strength: float) -> Tensor:
        codes = codes.detach() - strength * (codes - codes.detach())
        odds = self.guess(self.listen(stacked(codes, 2)).mean(1))[:, 0]
        losses = binary_cross_entropy_with_logits(odds, sex.clamp(min=0).float(), reduction="none")
        return (losses * (sex != UNKNOWN_SEX)).mean() / ((sex != UNKNOWN_SEX).float().mean() + 1e-3)

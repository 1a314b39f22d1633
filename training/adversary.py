"""Guesses speaker and sex from the codes. Its gradient, reversed, teaches the classifier to hide them."""

import torch
from torch import Tensor, nn

from training.examples import UNKNOWN, Batch, Examples
from training.temporal import Dilated, stacked
from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.models.codes import SILENCE, STATE_COUNT, quantize

_WIDTH = 160
_SEXES = {"F": 0, "M": 1}


def coded(scores: Tensor) -> Tensor:
    """The shares that the codes give, with the gradient of the unrounded ones."""
    rows = scores.detach().flatten(0, -2)
    shares = quantize(rows.numpy(), (rows[:, SILENCE].exp() < 0.75).numpy()).shares()
    return torch.from_numpy(shares).reshape(scores.shape) + scores.exp() - scores.detach().exp()


class Adversary(nn.Module):
    def __init__(self, examples: Examples, strength: float) -> None:
        super().__init__()
        self._strength = strength
        self._speakers = {name: n for n, name in enumerate(sorted({each.speaker for each in examples} - {""}))}
        layers = (Dilated(_WIDTH, spacing, _WIDTH) for spacing in (1, 2))
        self.listen = nn.Sequential(nn.Linear(FRAMES_PER_STEP * STATE_COUNT, _WIDTH), *layers, nn.ReLU())
        self.guess = nn.Sequential(nn.BatchNorm1d(_WIDTH), nn.Linear(_WIDTH, len(_SEXES) + len(self._speakers)))

    def forward(self, shares: Tensor, batch: Batch) -> dict[str, Tensor]:
        shares = shares.detach() * (1 + self._strength) - shares * self._strength
        # The root brings out the unlikely candidates, which say most about the speaker.
        heard = self.listen(stacked((shares + 0.02).sqrt() - 0.02**0.5, FRAMES_PER_STEP)).flatten(0, 1)
        means = torch.stack([part.mean(0) for part in heard.split([len(piece.rows) for piece in batch.pieces])])
        sex, speaker = self.guess(means).split([len(_SEXES), len(self._speakers)], 1)
        truths = torch.tensor(
            [(_SEXES.get(each.sex, UNKNOWN), self._speakers.get(each.speaker, UNKNOWN)) for each in batch.pieces]
        )
        # A mean over the known ones alone would be NaN where no sex is known.
        return {
            name: nn.functional.cross_entropy(scores, truth, reduction="sum") / (truth != UNKNOWN).sum().clamp(min=1)
            for name, scores, truth in zip(("sex", "speaker"), (sex, speaker), truths.T, strict=True)
        }

"""A speaker verifier that is trained from scratch on what the filter lets through."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from training.network.descent import Descent
from training.network.temporal import Dilated, Pooling, stacked

_WIDTH, _EMBEDDING, _CROPS, _MARGIN, _SCALE = 128, 96, 48, 0.1, 16


class NeuralAttacker(nn.Module):
    """Dilated convolutions and attentive pooling, with an additive margin softmax."""

    def __init__(self, feature_count: int, speaker_count: int) -> None:
        super().__init__()
        layers = (Dilated(_WIDTH, spacing, _WIDTH) for spacing in (1, 2, 4))
        self.frames = nn.Sequential(nn.Linear(2 * feature_count, _WIDTH), *layers, nn.LayerNorm(_WIDTH))
        self.summary = nn.Sequential(Pooling(_WIDTH), nn.BatchNorm1d(2 * _WIDTH), nn.Linear(2 * _WIDTH, _EMBEDDING))
        self.speakers = nn.Parameter(0.1 * torch.randn(speaker_count, _EMBEDDING))

    def forward(self, rows: Tensor) -> Tensor:
        return self.summary(self.frames(stacked(rows, 2)))

    def fit(self, crop_of: Callable[[int], np.ndarray], steps: int) -> None:
        """`crop_of` gives (time, features) of a speaker, each time under a new draw."""
        descent = Descent(self.train(), 3e-3, 0.3)
        for step in range(steps):
            chosen = torch.randint(len(self.speakers), (_CROPS,))
            crops = torch.from_numpy(np.array([crop_of(speaker) for speaker in chosen.tolist()]))
            likeness = normalize(self(crops)) @ normalize(self.speakers).T
            margins = _MARGIN * nn.functional.one_hot(chosen, len(self.speakers))
            descent.step(cross_entropy(_SCALE * (likeness - margins), chosen), step / steps)

    @torch.no_grad()
    def embed(self, rows: np.ndarray) -> np.ndarray:
        return self.eval()(torch.from_numpy(rows)[None])[0].numpy()

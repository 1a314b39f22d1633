"""The encoder's head and the voice model."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from training.anonymizer.layers import Block, Past
from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.dsp.vocoder import PARAMETER_COUNT
from voiceveil.models.codes import CODE_WIDTH, CODES_PER_STEP, FRAMES_PER_CODE

# Training keeps a random number of each code's first numbers, which sorts them by their worth. CODE_WIDTH of them ship.
TRAINED_WIDTH = 12
FEATURE_COUNT, HEAD_WIDTH, EMBEDDING = 1184, 384, 96
_EXPANDER_WIDTH, _SLOW_WIDTH, _FAST_WIDTH = 256, 256, 160
_SLOW_SIZES, _FAST_SIZES = (3, 5, 9, 15), (5, 5)
_BLOCK_WIDTHS = [_SLOW_WIDTH] * len(_SLOW_SIZES) + [_FAST_WIDTH] * len(_FAST_SIZES)
BIAS_COUNT = sum(_BLOCK_WIDTHS)


class Trunk(nn.Module):
    """Causal blocks on the backbone's features."""

    def __init__(self) -> None:
        super().__init__()
        self.mean, self.scale = nn.Buffer(torch.zeros(FEATURE_COUNT)), nn.Buffer(torch.ones(FEATURE_COUNT))
        self.entry = nn.Linear(FEATURE_COUNT, HEAD_WIDTH)
        self.blocks = nn.ModuleList(Block(HEAD_WIDTH, size, 0.05) for size in (4, 4, 5, 7, 9))
        self.norm = nn.LayerNorm(HEAD_WIDTH)

    def normalized(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.scale

    def forward(self, normalized: Tensor, past: Past) -> Tensor:
        signal = self.entry(normalized).float()
        for block in self.blocks:
            signal = block(signal, past)
        return self.norm(signal)


class Head(nn.Module):
    """The backbone's features to the codes before their draw and rounding, the log odds of speech, and the pitch."""

    def __init__(self, trunk: Trunk) -> None:
        super().__init__()
        self.trunk = trunk
        self.exit = nn.Linear(3 * HEAD_WIDTH, CODES_PER_STEP * (TRAINED_WIDTH + FRAMES_PER_CODE + 1))
        self.mean, self.spread = nn.Buffer(torch.zeros(TRAINED_WIDTH)), nn.Buffer(torch.ones(TRAINED_WIDTH))

    def outputs(self, hidden: Tensor, past: Past, is_speech: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Each has a row for each 20 ms. Codes have unit variance over speech, so no gain can outgrow the draw."""
        joined, steps = past.extend(hidden, 2), int(hidden.shape[1])
        rows = self.exit(torch.cat([joined[:, first : first + steps] for first in range(3)], 2))
        rows = rows.reshape(int(hidden.shape[0]), CODES_PER_STEP * steps, -1)
        codes, speech, pitch = rows.split([TRAINED_WIDTH, FRAMES_PER_CODE, 1], -1)
        mean, spread = self.mean, self.spread
        if is_speech is not None:
            weights = is_speech[..., None] / is_speech.sum()
            mean = (weights * codes).sum((0, 1))
            spread = ((weights * (codes - mean) ** 2).sum((0, 1)) + 1e-6).sqrt()
            self.mean.lerp_(mean.detach(), 0.02)
            self.spread.lerp_(spread.detach(), 0.02)
        return (codes - mean) / spread, speech, pitch

    def forward(self, features: Tensor, past: Past) -> Tensor:
        codes, speech, pitch = self.outputs(self.trunk(self.trunk.normalized(features), past), past)
        return torch.cat([codes[..., :CODE_WIDTH], speech, pitch], -1)[0]


class Expander(nn.Module):
    """Each 20 ms of codes, and whether its frames hold speech, to an embedding for each frame."""

    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Linear(TRAINED_WIDTH + FRAMES_PER_CODE, _EXPANDER_WIDTH)
        self.blocks = nn.ModuleList(Block(_EXPANDER_WIDTH, size, 0.0) for size in (2, 3, 5))
        self.scatter = nn.Linear(_EXPANDER_WIDTH, FRAMES_PER_CODE * EMBEDDING)

    def forward(self, codes: Tensor, past: Past) -> Tensor:
        signal = self.entry(codes)
        for block in self.blocks:
            signal = block(signal, past)
        return self.scatter(signal).reshape(int(codes.shape[0]), -1, EMBEDDING)


class Decoder(nn.Module):
    """Embeddings to the vocoder's parameters. A 40 ms stack follows the phrase, and a 10 ms stack shapes each sound."""

    def __init__(self) -> None:
        super().__init__()
        self.mean, self.spread = nn.Buffer(torch.zeros(PARAMETER_COUNT)), nn.Buffer(torch.ones(PARAMETER_COUNT))
        self.gather = nn.Linear(FRAMES_PER_STEP * EMBEDDING, _SLOW_WIDTH)
        self.slow = nn.ModuleList(Block(_SLOW_WIDTH, size, 0.0) for size in _SLOW_SIZES)
        self.scatter = nn.Linear(_SLOW_WIDTH, FRAMES_PER_STEP * _FAST_WIDTH)
        self.direct = nn.Linear(EMBEDDING, _FAST_WIDTH)
        self.fast = nn.ModuleList(Block(_FAST_WIDTH, size, 0.0) for size in _FAST_SIZES)
        self.exit = nn.Linear(_FAST_WIDTH, PARAMETER_COUNT)

    def hidden(self, embedded: Tensor, biases: Tensor, past: Past) -> Tensor:
        """A voice's `biases` are added before each block."""
        batch, added = int(embedded.shape[0]), iter(biases.split(_BLOCK_WIDTHS, -1))
        signal = self.gather(embedded.reshape(batch, -1, FRAMES_PER_STEP * EMBEDDING))
        for block in self.slow:
            signal = block(signal + next(added), past)
        signal = self.scatter(signal).reshape(batch, -1, _FAST_WIDTH) + self.direct(embedded)
        for block in self.fast:
            signal = block(signal + next(added), past)
        return signal

    def forward(self, hidden: Tensor) -> Tensor:
        """The parameters of the voice with no traits."""
        return self.exit(hidden) * self.spread + self.mean


class VoiceNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.expander, self.decoder = Expander(), Decoder()

    def forward(self, step: Tensor, past: Past) -> Tensor:
        """One step's codes and then the biases, to each frame's parameters and then its last layer."""
        rows, biases = step.split([int(step.shape[0]) - BIAS_COUNT, BIAS_COUNT])
        codes, speech = rows.reshape(1, -1, CODE_WIDTH + FRAMES_PER_CODE).split(CODE_WIDTH, 2)
        embedded = self.expander(torch.cat([pad(codes, (0, TRAINED_WIDTH - CODE_WIDTH)), speech], 2), past)
        hidden = self.decoder.hidden(embedded, biases, past)
        return torch.cat([self.decoder(hidden), hidden], -1)[0]

"""Trains the voice model: content codes in, the vocoder's parameters out."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from training.classifier import Classifier
from training.descent import Descent, resume, save
from training.layers import Block, Past, export
from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.dsp.vocoder import ENVELOPE, NOISE_SHARE, PARAMETER_COUNT, PITCH, VOICING
from voiceveil.models.codes import SILENCE, STATE_COUNT, quantize
from voiceveil.models.encoder import LOOKAHEAD_FRAMES

EMBEDDING, SLOW_WIDTH, FAST_WIDTH = 96, 256, 160
_SLOW_SIZES, _FAST_SIZES = (3, 5, 9, 15), (5, 5)
_BLOCK_WIDTHS = [SLOW_WIDTH] * len(_SLOW_SIZES) + [FAST_WIDTH] * len(_FAST_SIZES)
BIAS_COUNT = sum(_BLOCK_WIDTHS)
CROP_FRAMES, CROPS = 256, 16


class Voice(nn.Module):
    """A 40 ms stack follows the phrase, and a 10 ms stack shapes each sound."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(PARAMETER_COUNT))
        self.register_buffer("spread", torch.ones(PARAMETER_COUNT))
        self.embedding = nn.Parameter(torch.randn(STATE_COUNT, EMBEDDING))
        self.gather = nn.Linear(FRAMES_PER_STEP * EMBEDDING, SLOW_WIDTH)
        self.slow = nn.ModuleList(Block(SLOW_WIDTH, size, 0.1) for size in _SLOW_SIZES)
        self.scatter = nn.Linear(SLOW_WIDTH, FRAMES_PER_STEP * FAST_WIDTH)
        self.direct = nn.Linear(EMBEDDING, FAST_WIDTH)
        self.fast = nn.ModuleList(Block(FAST_WIDTH, size, 0.0) for size in _FAST_SIZES)
        self.exit = nn.Linear(FAST_WIDTH, PARAMETER_COUNT)

    def hidden(self, shares: Tensor, past: Past, biases: Tensor) -> Tensor:
        """`biases` are added before each block. With zeros, it is the first reader."""
        batch, added = len(shares), iter(biases.split(_BLOCK_WIDTHS, -1))
        embedded = shares @ self.embedding
        signal = self.gather(embedded.reshape(batch, -1, FRAMES_PER_STEP * EMBEDDING))
        for block in self.slow:
            signal = block(signal + next(added), past)
        signal = self.scatter(signal).reshape(batch, -1, FAST_WIDTH) + self.direct(embedded)
        for block in self.fast:
            signal = block(signal + next(added), past)
        return signal

    def scaled(self, shares: Tensor, past: Past) -> Tensor:
        return self.exit(self.hidden(shares, past, shares.new_zeros(BIAS_COUNT)))

    def unscaled(self, shares: Tensor, past: Past) -> Tensor:
        return self.scaled(shares, past) * self.spread + self.mean

    def forward(self, step: Tensor, past: Past) -> Tensor:
        """One step's shares and then the biases, to each frame's parameters and then its last layer."""
        shares, biases = step.split([FRAMES_PER_STEP * STATE_COUNT, BIAS_COUNT])
        hidden = self.hidden(shares.reshape(1, FRAMES_PER_STEP, STATE_COUNT), past, biases)[0]
        return torch.cat([self.exit(hidden) * self.spread + self.mean, hidden], -1)


def lagged(parameters: np.ndarray, frames: int) -> np.ndarray:
    """A reading's parameters in step with its codes, which run behind the audio."""
    return parameters.take(np.arange(frames) - LOOKAHEAD_FRAMES, 0, mode="clip")


@torch.no_grad()
def load_readings(work: Path) -> tuple[Tensor, Tensor]:
    """All readings end to end: the codes, and the parameters that belong to them."""
    classifier = Classifier().eval()
    resume(classifier, work / "classifier.pt")
    all_shares, all_parameters = [], []
    for path in sorted((work / "readings").glob("*.npz")):
        with np.load(path) as stored:
            scores = classifier(torch.from_numpy(stored["rows"]).float()[None], Past()).numpy()
            all_parameters.append(lagged(stored["parameters"], len(scores)))
        all_shares.append(quantize(scores, np.exp(scores[:, SILENCE]) < 0.75).shares())
    return torch.from_numpy(np.concatenate(all_shares)), torch.from_numpy(np.concatenate(all_parameters))


def regression_loss(made: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    error = made - wanted
    envelope, pitch = error[..., ENVELOPE], error[..., PITCH]
    losses = (
        envelope.abs().mean(-1)
        + envelope.diff(prepend=envelope[..., :1]).abs().mean(-1)
        + 0.2 * error[..., NOISE_SHARE].square().mean(-1)
        + 0.1 * error[..., VOICING].square()
        + 0.1 * pitch.square()
        + 0.5 * pitch.diff(prepend=pitch[:, :1]).abs()
    )
    return (losses * weights).mean()


def reading_loss(network: Voice, shares: Tensor, parameters: Tensor) -> Tensor:
    wanted = (parameters - network.mean) / network.spread
    return regression_loss(network.scaled(shares, Past()), wanted, 1 - 0.8 * shares[..., SILENCE])


def export_voice(network: Voice, work: Path) -> None:
    example = torch.zeros(FRAMES_PER_STEP * STATE_COUNT + BIAS_COUNT)
    export(network, example, work / "assets" / "voice.onnx", keep_float=("exit",))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=1500)
    args = parser.parse_args()
    shares, parameters = load_readings(args.work)
    network, checkpoint = Voice(), args.work / "voice.pt"
    network.mean, network.spread = parameters.mean(0), parameters.std(0).clamp(min=0.1)
    first = resume(network, checkpoint)
    descent, losses = Descent(network, 3e-3, 0.1), []
    for step in range(first, args.steps):
        starts = torch.randint((len(shares) - CROP_FRAMES) // FRAMES_PER_STEP, (CROPS, 1)) * FRAMES_PER_STEP
        frames = starts + torch.arange(CROP_FRAMES)
        loss = reading_loss(network, shares[frames], parameters[frames])
        losses.append(loss.item())
        descent.step(loss, step / args.steps)
        if (step + 1) % 100 == 0 or step + 1 == args.steps:
            print(f"step {step + 1}: loss {np.mean(losses[-100:]):.3f}", flush=True)
            save(network, step + 1, checkpoint)
    export_voice(network, args.work)


if __name__ == "__main__":
    main()

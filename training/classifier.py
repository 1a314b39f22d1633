"""Trains the last part of the encoder, which names the sound class of each frame."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from training.descent import Descent, resume, save
from training.examples import Examples
from training.four_bits import round_products
from training.layers import Block, Past, export
from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.models.codes import STATE_COUNT

FEATURE_COUNT = 2 * 512 + 160
WIDTH = 384
CROP_STEPS, CROPS = 96, 48


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURE_COUNT))
        self.register_buffer("scale", torch.ones(FEATURE_COUNT))
        self.entry = nn.Linear(FEATURE_COUNT, WIDTH)
        self.blocks = nn.ModuleList(Block(WIDTH, size, 0.1) for size in (4, 4, 5, 7, 9))
        self.norm = nn.LayerNorm(WIDTH)
        self.exit = nn.Linear(WIDTH, FRAMES_PER_STEP * STATE_COUNT)

    def forward(self, features: Tensor, past: Past) -> Tensor:
        """(batch, steps, features) to the log probabilities of (frames, states)."""
        return self.scores(self.hidden(features, past))

    def hidden(self, features: Tensor, past: Past) -> Tensor:
        features = (features - self.mean) * self.scale
        if self.training:
            # Whole channels and whole steps go missing, so that it leans on neither one cue nor one instant.
            features = features * (torch.rand_like(features[:, :1]) > 0.1) / 0.9
            features = features * (torch.rand_like(features[..., :1]) > 0.03)
        signal = self.entry(features)
        for block in self.blocks:
            signal = block(signal, past)
        return self.norm(signal)

    def scores(self, hidden: Tensor) -> Tensor:
        return self.exit(hidden).reshape(-1, STATE_COUNT).log_softmax(-1)


@torch.no_grad()
def validate(network: Classifier, examples: Examples) -> str:
    was_training, held = network.training, list(examples)[:100]
    scores = torch.cat([network.eval()(torch.from_numpy(each.rows).float()[None], Past()) for each in held])
    network.train(was_training)
    targets = torch.from_numpy(np.concatenate([each.targets for each in held]))
    same_phone = ((scores.argmax(1) + 2) // 3 == (targets + 2) // 3).float().mean()
    return f"validation loss {nn.functional.nll_loss(scores, targets):.3f}, phone accuracy {same_phone:.3f}"


@torch.no_grad()
def export_classifier(network: Classifier, batches: list[Tensor], work: Path) -> None:
    round_products(network.eval(), lambda: [network(features, Past()) for features in batches])
    export(network, torch.zeros(1, 1, FEATURE_COUNT), work / "assets" / "classifier.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--rate", type=float, default=3e-3)
    args = parser.parse_args()
    checkpoint = args.work / "classifier.pt"
    network, examples, held = Classifier(), Examples(args.work, False), Examples(args.work, True)
    sample = examples.batch(CROPS, CROP_STEPS)[0].flatten(0, 1)
    network.mean, network.scale = sample.mean(0), 1 / sample.std(0)
    descent, history = Descent(network, args.rate, 0.1), []
    for step in range(resume(network, checkpoint), args.steps):
        features, targets = examples.batch(CROPS, CROP_STEPS)
        loss = nn.functional.nll_loss(network(features, Past()), targets)
        descent.step(loss, step / args.steps)
        history.append(loss.item())
        if (step + 1) % 50 == 0 or step + 1 == args.steps:
            print(f"step {step + 1}: loss {np.mean(history[-50:]):.3f}, {validate(network, held)}", flush=True)
            save(network, step + 1, checkpoint)
            examples.refresh()
    export_classifier(network, [examples.batch(CROPS, CROP_STEPS)[0] for _ in range(3)], args.work)


if __name__ == "__main__":
    main()

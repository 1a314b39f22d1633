"""Trains the last part of the encoder, which names the sound class of each frame."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from training.descent import Descent, resume, save
from training.features import is_for_validation
from training.four_bits import round_products
from training.layers import Block, Past, export
from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.models.codes import SILENCE, STATE_COUNT
from voiceveil.models.encoder import LOOKAHEAD_FRAMES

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
        features = (features - self.mean) * self.scale
        if self.training:
            # Whole channels and whole steps go missing, so that it leans on neither one cue nor one instant.
            features = features * (torch.rand(len(features), 1, FEATURE_COUNT) > 0.1) / 0.9
            features = features * (torch.rand(*features.shape[:2], 1) > 0.03)
        signal = self.entry(features)
        for block in self.blocks:
            signal = block(signal, past)
        return self.exit(self.norm(signal)).reshape(-1, STATE_COUNT).log_softmax(-1)


class Examples:
    """Stored features with their labels. It takes in files that are written while it trains."""

    def __init__(self, work: Path, validation: bool) -> None:
        self._work, self._validation = work, validation
        self._items: dict[Path, tuple[np.ndarray, np.ndarray]] = {}
        self._rng = np.random.default_rng()
        self._queue: list[Path] = []
        self.refresh()

    def __iter__(self):
        return iter(self._items.values())

    def refresh(self) -> None:
        paths = sorted((self._work / "features").glob("*.npz"), key=lambda path: path.stat().st_mtime)
        for path in paths[:-2]:  # the newest may be half written
            name = path.name.split(".")[0]
            labels = self._work / "labels" / f"{name}.npy"
            if path in self._items or is_for_validation(name) != self._validation:
                continue
            if name.startswith("sound") or labels.exists():
                self._items[path] = self._load(path, labels)
                self._queue.insert(int(self._rng.integers(len(self._queue) + 1)), path)

    @staticmethod
    def _load(path: Path, labels: Path) -> tuple[np.ndarray, np.ndarray]:
        with np.load(path) as stored:
            rows = stored["rows"]
            frames = np.arange(len(rows) * FRAMES_PER_STEP)
            targets = np.full(len(frames), SILENCE)
            if "speed" in stored:
                sources = ((frames - LOOKAHEAD_FRAMES - stored["lead_frames"] + 0.5) * stored["speed"]).astype(int)
                targets = np.pad(np.load(labels), 1).take(sources + 1, mode="clip")
        return rows, targets.astype(np.int64)

    def batch(self) -> tuple[Tensor, Tensor]:
        """Random stretches of different recordings, end to end."""
        rows, targets, missing = [], [], CROPS * CROP_STEPS
        while missing:
            self._queue = self._queue or list(self._rng.permutation(list(self._items)))
            item_rows, item_targets = self._items[self._queue.pop()]
            count = min(missing, 2 * CROP_STEPS, len(item_rows))
            start = int(
                np.clip(self._rng.integers(-count // 2, len(item_rows) - count // 2), 0, len(item_rows) - count)
            )
            rows.append(item_rows[start : start + count])
            targets.append(item_targets[start * FRAMES_PER_STEP : (start + count) * FRAMES_PER_STEP])
            missing -= count
        features = torch.from_numpy(np.concatenate(rows)).float().reshape(CROPS, CROP_STEPS, -1)
        return features, torch.from_numpy(np.concatenate(targets))


@torch.no_grad()
def validate(network: Classifier, examples: Examples) -> str:
    network.eval()
    pairs = [(network(torch.from_numpy(rows).float()[None], Past()), targets) for rows, targets in list(examples)[:100]]
    network.train()
    scores, targets = torch.cat([pair[0] for pair in pairs]), torch.from_numpy(np.concatenate([p[1] for p in pairs]))
    same_phone = ((scores.argmax(1) + 2) // 3 == (targets + 2) // 3).float().mean()
    return f"validation loss {nn.functional.nll_loss(scores, targets):.3f}, phone accuracy {same_phone:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=1200)
    args = parser.parse_args()
    checkpoint = args.work / "classifier.pt"
    network, examples, held = Classifier(), Examples(args.work, False), Examples(args.work, True)
    sample = examples.batch()[0].flatten(0, 1)
    network.mean, network.scale = sample.mean(0), 1 / sample.std(0)
    descent, losses = Descent(network, 3e-3, 0.1), []
    for step in range(resume(network, checkpoint), args.steps):
        features, targets = examples.batch()
        loss = nn.functional.nll_loss(network(features, Past()), targets)
        descent.step(loss, step / args.steps)
        losses.append(loss.item())
        if (step + 1) % 100 == 0 or step + 1 == args.steps:
            print(f"step {step + 1}: loss {np.mean(losses[-100:]):.3f}, {validate(network, held)}", flush=True)
            save(network, step + 1, checkpoint)
            examples.refresh()
    with torch.no_grad():
        round_products(network.eval(), lambda: [network(examples.batch()[0], Past()) for _ in range(3)])
    export(network, torch.zeros(1, 1, FEATURE_COUNT), args.work / "assets" / "classifier.onnx")


if __name__ == "__main__":
    main()

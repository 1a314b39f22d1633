"""Trains the room model: filter bank frames in; reverberation, noise and other people out."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from training.material import augment
from training.material.talkers import load_talkers
from training.network.descent import Descent, resume, save
from training.network.temporal import Dilated, Pooling, export_whole, stacked
from training.room.scenes import Stage
from voiceveil.dsp.filterbank import BANDS, log_mel
from voiceveil.models import room

FRAMES, WIDTH, BATCH = 816, 96, 32


class RoomModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Linear(3 * BANDS, WIDTH)
        self.fast = nn.Sequential(Dilated(WIDTH, 1, WIDTH), Dilated(WIDTH, 2, WIDTH))
        self.halve = nn.Linear(2 * WIDTH, WIDTH)
        self.slow = nn.Sequential(*(Dilated(WIDTH, spacing, WIDTH) for spacing in (1, 3)))
        self.recall = nn.Sequential(nn.Linear(2 * WIDTH + 2 * BANDS, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.first_pooling = Pooling(WIDTH)
        self.late = nn.Sequential(*(Dilated(WIDTH, spacing, WIDTH) for spacing in (2, 6)), nn.LayerNorm(WIDTH))
        self.sources, self.pooling = nn.Linear(WIDTH, 4), Pooling(WIDTH)
        self.exit = nn.Sequential(nn.Linear(2 * WIDTH + 2 * BANDS, 192), nn.ReLU(), nn.Linear(192, room.OUTPUT_COUNT))

    def hear(self, bands: Tensor) -> tuple[Tensor, Tensor]:
        """The estimates, and who sounds in each 40 ms. The second only guides the training."""
        # Levels count only against each other, since the microphone's gain is unknown.
        bands = (bands - bands.amax((1, 2), keepdim=True)).clamp(min=-21)
        mean = bands.exp().mean(1, keepdim=True).log()
        floor = stacked(bands, 12).unflatten(2, (12, BANDS)).mean(2).amin(1, keepdim=True)
        pairs = stacked(bands, 2)
        signal = self.entry(torch.cat([pairs - mean.repeat(1, 1, 2), pairs[..., :BANDS] - floor], 2) / 3)
        signal = self.slow(self.halve(stacked(self.fast(signal), 2)))
        spectra = torch.cat([mean + 8, mean - floor - 5], 2)[:, 0] / 4
        # Each frame is then heard again beside the whole, as a second talker is only other than the first.
        signal = self.late(signal + self.recall(torch.cat([self.first_pooling(signal), spectra], 1))[:, None])
        return self.exit(torch.cat([self.pooling(signal), spectra], 1)), self.sources(signal)

    def forward(self, bands: Tensor) -> Tensor:
        return self.hear(bands)[0]


def make_examples(stage: Stage, count: int) -> tuple[np.ndarray, ...]:
    bands, shares = np.empty((count, FRAMES, BANDS), np.float16), np.empty((count, FRAMES // 4, 4), np.float16)
    truths = np.zeros((count, room.OUTPUT_COUNT), np.float32)
    for index, truth in enumerate(truths):
        scene = stage.scene()
        bands[index], shares[index] = log_mel(scene.audio)[:FRAMES], scene.shares
        truth[[room.LOG_RT60, room.DIRECT]] = np.log(scene.rt60_s), scene.direct_db / 10
        truth[[room.OTHERS, room.SPEAKING]] = scene.others, scene.speaking
        truth[room.SNR], truth[room.OCTAVE_SNRS] = scene.snrs_db[0] / 10, scene.snrs_db[1:] / 10
    return bands, shares, truths


def losses(made: Tensor, truth: Tensor) -> dict[str, Tensor]:
    error = (made - truth).abs() * truth[:, room.SPEAKING, None]
    rt60_error, stated = error[:, room.LOG_RT60], made[:, room.LOG_RT60_ERROR]
    entropy = nn.functional.binary_cross_entropy_with_logits
    return {
        # Scenes that show little of their room count for less.
        "rt60": 2 * (rt60_error * (0.15 / stated.detach().exp()).sqrt().clamp(0.4, 1.5)).mean(),
        "its error": 0.2 * ((rt60_error.detach() / stated.exp() + stated) * truth[:, room.SPEAKING]).mean(),
        "snr": error[:, room.SNR].mean(),
        "octaves": error[:, room.OCTAVE_SNRS].mean(),
        "direct": 0.5 * error[:, room.DIRECT].mean(),
        "others": 1.5 * entropy(made[:, room.OTHERS], truth[:, room.OTHERS]),
        "speaking": entropy(made[:, room.SPEAKING], truth[:, room.SPEAKING]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True, help="folders of sounds without speech")
    parser.add_argument("--scenes", type=int, default=14_000)
    parser.add_argument("--steps", type=int, default=2600)
    args = parser.parse_args()
    stored, checkpoint = args.work / "room-examples.npz", args.work / "room.pt"
    if not stored.exists():
        talkers, sounds = load_talkers(args.speech, 150, keep_pauses=True), augment.StoredSounds(args.sounds, 800)
        np.savez(stored, *make_examples(Stage(talkers, sounds, np.random.default_rng(0)), args.scenes))
    bands, shares, truths = (torch.from_numpy(array) for array in np.load(stored).values())
    network, history = RoomModel(), []
    descent = Descent(network, 3e-3, 0.15)
    for step in range(resume(network, checkpoint), args.steps):
        picks, start = torch.randint(len(bands), (BATCH,)), int(torch.randint(FRAMES // 4, ()))
        # A scene's end runs on into its start, so it may begin anywhere.
        made, sources = network.hear(bands[picks].roll(4 * start + step % 2, 1).float())
        parts = losses(made, truths[picks])
        parts["sources"] = 2 * nn.functional.cross_entropy(sources.mT, shares[picks].roll(start, 1).float().mT)
        descent.step(sum(parts.values()), step / args.steps)
        history.append([part.item() for part in parts.values()])
        if (step + 1) % 100 == 0 or step + 1 == args.steps:
            print(f"step {step + 1}: {', '.join(parts)} {np.mean(history[-100:], 0).round(3)}", flush=True)
            save(network, step + 1, checkpoint)
    export_whole(network, torch.zeros(1, 1000, BANDS), args.work / "assets" / "room.onnx", ("bands", "estimates"))


if __name__ == "__main__":
    main()

"""Trains the speaker encoder: filter bank frames in, a point for the voice out."""

import argparse
from pathlib import Path

import numpy as np
import scipy.signal
import soxr
import torch
from torch import Tensor, nn

from training.material import augment
from training.material.talkers import excerpt, load_talkers
from training.network.descent import Descent, resume, save
from training.network.temporal import export_whole
from training.speaker_encoder.networks import EMBEDDING, OverTime, OverTimeAndBands, SpeakerEncoder
from voiceveil.dsp.filterbank import BANDS, log_mel

# A voice that is played faster or slower is another voice, which multiplies the few speakers that there are.
SPEEDS = (0.84, 0.92, 1.0, 1.09, 1.19)
STORED_FRAMES, CROP_FRAMES, BATCH = 280, 180, 96
MARGIN, SCALE = 0.2, 24


class Lineup(nn.Module):
    """The encoder with a point for each training voice, under an additive margin."""

    def __init__(self, encoder: nn.Module, voices: int) -> None:
        super().__init__()
        self.encoder, self.voices = encoder, nn.Parameter(0.1 * torch.randn(voices, EMBEDDING))

    def forward(self, bands: Tensor, labels: Tensor, margin: float) -> Tensor:
        cosines = nn.functional.normalize(self.encoder(bands)) @ nn.functional.normalize(self.voices).T
        return nn.functional.cross_entropy(
            SCALE * (cosines - margin * nn.functional.one_hot(labels, len(self.voices))), labels
        )


def make_examples(speech: list[Path], sounds: augment.Sounds) -> tuple[np.ndarray, np.ndarray]:
    rng, examples, labels = np.random.default_rng(0), [], []
    for number, utterances in enumerate(load_talkers(speech, 240, keep_pauses=False).values()):
        count = int(np.clip(sum(map(len, utterances)) / augment.RATE_HZ / 3, 10, 60))
        for voice, speed in enumerate(SPEEDS, number * len(SPEEDS)):
            for _ in range(count):
                audio = excerpt(utterances, round((STORED_FRAMES + 3) * 160 * speed), rng)
                audio = soxr.resample(audio, augment.RATE_HZ * speed, augment.RATE_HZ, "MQ")
                # Slowed speech would otherwise be known by the emptiness of its top band.
                audio = augment.degrade(audio, sounds, rng)
                audio += rng.standard_normal(len(audio), np.float32) * audio.std() * 10 ** rng.uniform(-3, -1.7)
                examples.append(log_mel(audio)[:STORED_FRAMES].astype(np.float16))
                labels.append(voice)
    return np.stack(examples), np.array(labels)


def crop(examples: np.ndarray, index: int, echoing: float, rng: np.random.Generator) -> np.ndarray:
    """Most speakers have one recording, so its background must not give them away."""
    start = rng.integers(STORED_FRAMES - CROP_FRAMES)
    bands = examples[index, start : start + CROP_FRAMES].astype(np.float32)
    if rng.random() < echoing:
        power, decay = np.exp(bands), 10 ** (-0.06 / rng.uniform(0.15, 0.7))
        tail = scipy.signal.lfilter([0, 0, 1 - decay], [1, -decay], power, 0)
        bands = np.log(power + tail * 10 ** rng.uniform(-1.8, -0.2))
    if rng.random() < 0.6:
        other = examples[rng.integers(len(examples)), :CROP_FRAMES].astype(np.float32)
        if rng.random() < 0.75:
            other = np.sort(other, 0)[10] + 0.6 * rng.standard_normal(bands.shape, np.float32)
        gap = np.quantile(bands[::3].max(1), 0.7) - np.quantile(other[::3].max(1), 0.7) - rng.uniform(3.5, 9)
        bands = np.log(np.exp(bands) + np.exp(other + gap))
    bands -= bands.mean(0)
    bands[:, (low := rng.integers(BANDS)) : low + rng.integers(9)] = 0
    bands[(first := rng.integers(CROP_FRAMES)) : first + rng.integers(12)] = 0
    return bands


def train(encoder: nn.Module, steps: int, echoing: float, data: tuple[np.ndarray, ...], checkpoint: Path) -> nn.Module:
    (examples, labels), losses = data, []
    network = Lineup(encoder, labels.max() + 1)
    descent = Descent(network, 3e-3, 0.15)
    for step in range(resume(network, checkpoint), steps):
        rng = np.random.default_rng(step)
        picks = rng.integers(len(labels), size=BATCH)
        bands = torch.from_numpy(np.stack([crop(examples, index, echoing, rng) for index in picks]).astype(np.float32))
        loss = network(bands, torch.from_numpy(labels[picks]), MARGIN * min(1, 3 * step / steps))
        descent.step(loss, step / steps)
        losses.append(loss.item())
        if (step + 1) % 100 == 0 or step + 1 == steps:
            print(f"{checkpoint.stem}, step {step + 1}: loss {np.mean(losses[-100:]):.3f}", flush=True)
            save(network, step + 1, checkpoint)
    return encoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True, help="folders of sounds without speech")
    parser.add_argument("--steps", type=int, nargs=2, default=(4000, 1900), help="for each of the two networks")
    parser.add_argument("--typical", type=int, default=313, help="so many of the first speakers set the whitening")
    args = parser.parse_args()
    stored = args.work / "speaker-examples.npz"
    if not stored.exists():
        np.savez(stored, *make_examples(args.speech, augment.StoredSounds(args.sounds)))
    examples, labels = data = tuple(np.load(stored).values())
    networks = [
        train(OverTime(), args.steps[0], 0, data, args.work / "speaker-time.pt"),
        train(OverTimeAndBands(), args.steps[1], 0.35, data, args.work / "speaker-bands.pt"),
    ]
    natural = range(SPEEDS.index(1), min(labels.max(), args.typical * len(SPEEDS)), len(SPEEDS))
    voices = [torch.from_numpy(examples[labels == voice]).float() for voice in natural]
    encoder = SpeakerEncoder(networks, [each - each.mean(1, keepdim=True) for each in voices])
    export_whole(encoder, torch.zeros(2, 200, BANDS), args.work / "assets" / "speaker.onnx", ("feats", "embs"))


if __name__ == "__main__":
    main()

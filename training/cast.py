"""Teaches the voice model the chorus's readers, and the voices between them."""

import argparse
import copy
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from training import augment
from training.descent import Descent, resume, save
from training.layers import Past
from training.listeners import Wav2Vec2, Whisper
from training.recover import recover
from training.rendering import LAG_SAMPLES, NAMED, Renderer
from training.untranscribed import passages
from training.voice import BIAS_COUNT, FAST_WIDTH, Voice, export_voice, lagged, regression_loss
from voiceveil.dsp.frames import FRAME_S, FRAMES_PER_STEP, STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner
from voiceveil.dsp.timbre import MODEL_PITCH_HZ, usual_formants
from voiceveil.dsp.vocoder import ENVELOPE, ENVELOPE_HZ, PARAMETER_COUNT, PITCH, VOICING, interpolation
from voiceveil.models.anonymizer import Fade
from voiceveil.models.codes import SILENCE
from voiceveil.models.encoder import Encoder
from voiceveil.voices import NUMBER_BYTES, TRAIT_COUNT, drawn, leads_to, voice_named

_FRAME_SAMPLES = round(FRAME_S * augment.RATE_HZ)
_FRAMES, _READ_CROPS, _HEARD_CROPS, _WAV2VEC2_CROPS = 200, 16, 8, 4
_REPORT_STEPS = 100
# The first reader, whose traits are all zero, holds the network to what training.diction taught it.
LOSS_WEIGHTS = {"readings": 1, "first": 0.5, "whisper": 4, "wav2vec2": 1.5, "drift": 0.3, "flutter": 3}


class Cast(nn.Module):
    """The voice model, with what a voice's traits add to its blocks and to its exit."""

    def __init__(self, voice: Voice, pitches_hz: list[float]) -> None:
        super().__init__()
        self.voice = voice
        self.leads = torch.tensor([leads_to(pitch_hz) for pitch_hz in pitches_hz])
        self.readers = nn.Parameter(0.4 * torch.randn(len(pitches_hz), TRAIT_COUNT - self.leads.shape[1]))
        self.biases = nn.Parameter(torch.zeros(TRAIT_COUNT, BIAS_COUNT))
        self.exits = nn.Parameter(torch.zeros(TRAIT_COUNT, FAST_WIDTH + 1, PARAMETER_COUNT))

    def traits(self, readers: Tensor) -> Tensor:
        """Each reader's own are held to a spread of 1."""
        own = normalize(self.readers - self.readers.mean(0))[readers] * self.readers.shape[1] ** 0.5
        return torch.cat([self.leads[readers], own + 0.15 * torch.randn_like(own)], 1)

    def tables(self) -> dict[str, Tensor]:
        """Scaled so that all weights want about the same rate."""
        return {"biases": 0.5 * self.biases, "exits": 0.005 * self.exits}

    def forward(self, shares: Tensor, traits: Tensor) -> Tensor:
        biases, exits = (torch.tensordot(traits, table, 1) for table in self.tables().values())
        with torch.autocast("cpu", torch.bfloat16):
            hidden = self.voice.hidden(shares, Past(), biases[:, None]).float()
        return self.voice.exit(hidden) + pad(hidden, (0, 1), value=1) @ exits


class Recording(NamedTuple):
    """A row for each frame. `wanted` is a reader's parameters, or the sound that the codes stand for."""

    shares: Tensor
    wanted: Tensor


def _shares(audio: np.ndarray) -> np.ndarray:
    heard, encoder = conditioner(augment.RATE_HZ).process(audio.astype(np.float32)), Encoder()
    steps = heard[: len(heard) // STEP_SAMPLES * STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
    return np.concatenate([encoder.step(step).shares() for step in steps])


def load_reader(folder: Path) -> tuple[Recording, float]:
    """Moved to the model's own pitch and size, and with the pitch that it had."""
    all_shares, all_parameters = [], []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as stored:
            all_shares.append(_shares(stored["audio"]))
            all_parameters.append(lagged(stored["parameters"], len(all_shares[-1])))
    parameters = np.concatenate(all_parameters)
    pitch_hz = float(np.exp(np.median(parameters[parameters[:, VOICING] > 0, PITCH])))
    parameters[:, PITCH] += np.log(MODEL_PITCH_HZ / pitch_hz)
    parameters[:, ENVELOPE] @= interpolation(ENVELOPE_HZ, ENVELOPE_HZ * usual_formants(pitch_hz))
    return Recording(torch.from_numpy(np.concatenate(all_shares)), torch.from_numpy(parameters)), pitch_hz


def load_speech(folders: list[Path], count: int, sounds: augment.Sounds) -> Recording:
    """Half of it is degraded, so that the voices go on mending the encoder's mistakes."""
    all_shares, all_audio, rng = [], [], np.random.default_rng(0)
    for audio in (each for folder in folders for each in itertools.islice(passages(folder), count)):
        all_shares.append(_shares(augment.degrade(audio, sounds, rng) if rng.random() < 0.5 else audio))
        all_audio.append(np.pad(audio, (LAG_SAMPLES, 0))[: len(all_shares[-1]) * _FRAME_SAMPLES])
    audio = np.concatenate(all_audio).reshape(-1, _FRAME_SAMPLES)
    return Recording(torch.from_numpy(np.concatenate(all_shares)), torch.from_numpy(audio))


def crops(recordings: list[Recording], rng: np.random.Generator) -> Recording:
    starts = [rng.integers((len(each.shares) - _FRAMES) // FRAMES_PER_STEP) * FRAMES_PER_STEP for each in recordings]
    cut = ([rows[start : start + _FRAMES] for rows in each] for each, start in zip(recordings, starts, strict=True))
    return Recording(*map(torch.stack, zip(*cut, strict=True)))


class Rehearsal:
    """The losses of one step."""

    def __init__(self, cast: Cast, first: Voice, readers: list[Recording], speech: Recording) -> None:
        self._cast, self._first, self._readers, self._speech = cast, first, readers, speech
        self._render, self._whisper, self._wav2vec2 = Renderer(), Whisper(), Wav2Vec2()

    def _first_loss(self, shares: Tensor) -> Tensor:
        made = self._cast(shares, torch.zeros(len(shares), TRAIT_COUNT))
        return regression_loss(made, self._first.scaled(shares, Past()), 1 - 0.8 * shares[..., SILENCE])

    def reading(self, rng: np.random.Generator) -> dict[str, Tensor]:
        chosen = rng.integers(len(self._readers), size=_READ_CROPS)
        shares, parameters = crops([self._readers[n] for n in chosen], rng)
        made = self._cast(shares, self._cast.traits(torch.from_numpy(chosen)))
        wanted = (parameters - self._first.mean) / self._first.spread
        return {
            "readings": regression_loss(made, wanted, 1 - 0.8 * shares[..., SILENCE]),
            "first": self._first_loss(crops([self._speech] * _HEARD_CROPS, rng).shares),
        }

    def listening(self, untuned: Cast, rng: np.random.Generator) -> dict[str, Tensor]:
        """Real speech, in named and in drawn voices. Drift keeps them from all becoming the listeners' favourite."""
        voices = [
            NAMED[rng.integers(len(NAMED))] if row % 2 else voice_named(drawn(rng.bytes(NUMBER_BYTES)))
            for row in range(_HEARD_CROPS)
        ]
        shares, audio = crops([self._speech] * _HEARD_CROPS, rng)
        traits = torch.tensor([voice.traits for voice in voices])
        gains = torch.from_numpy(np.array([Fade().gains(each) for each in shares.numpy()]))
        now, before, real = self._cast(shares, traits), untuned(shares, traits), audio.flatten(1)
        made = self._render(now * self._first.spread + self._first.mean, gains, voices)[:, : real.shape[1]]
        return {
            "whisper": self._whisper(made, real)[0],
            "wav2vec2": self._wav2vec2(made[:_WAV2VEC2_CROPS], real[:_WAV2VEC2_CROPS])[0],
            "first": self._first_loss(shares),
            "drift": regression_loss(now, before, gains),
            "flutter": (now - before).diff(dim=1).abs().mean(),
        }


def train(cast: Cast, rehearsal: Rehearsal, steps: int, is_heard: bool, checkpoint: Path) -> None:
    untuned, history = copy.deepcopy(cast).eval().requires_grad_(False), []
    descent = Descent(cast.train(not is_heard), *((2e-4, 0) if is_heard else (2e-3, 0.05)))
    for step in range(resume(cast, checkpoint), steps):
        rng = np.random.default_rng([step, is_heard])
        losses = rehearsal.listening(untuned, rng) if is_heard else rehearsal.reading(rng)
        descent.step(sum(LOSS_WEIGHTS[name] * loss for name, loss in losses.items()), step / steps)
        history.append([loss.item() for loss in losses.values()])
        if (step + 1) % _REPORT_STEPS == 0 or step + 1 == steps:
            means = zip(losses, np.mean(history[-_REPORT_STEPS:], 0), strict=True)
            print(f"step {step + 1}: {', '.join(f'{name} {mean:.3f}' for name, mean in means)}", flush=True)
            save(cast, step + 1, checkpoint)


@torch.no_grad()
def export_cast(cast: Cast, work: Path) -> None:
    export_voice(cast.voice, work)
    tables = cast.tables()
    tables["exits"] *= cast.voice.spread
    np.savez(work / "assets" / "traits.npz", **{name: table.half().numpy() for name, table in tables.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+", help="folders of speech in any language")
    parser.add_argument("--start", type=Path, required=True, help="a folder with the four models to go on from")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True, help="folders of sounds without speech")
    parser.add_argument("--passages", type=int, default=150, help="from each folder of speech")
    parser.add_argument("--steps", type=int, nargs=2, default=(2200, 1000), help="of reading, then with the listeners")
    args = parser.parse_args()
    folders = sorted((args.work / "chorus").glob("*"))
    if not folders:
        raise SystemExit(f"{args.work} has no chorus. Run training.chorus first.")
    readers, pitches_hz = zip(*map(load_reader, folders), strict=True)
    first = recover(args.start).voice.eval()
    cast, speech = (
        Cast(copy.deepcopy(first), pitches_hz),
        load_speech(args.speech, args.passages, augment.Sounds(args.sounds)),
    )
    rehearsal = Rehearsal(cast, first.requires_grad_(False), readers, speech)
    for steps, stage in zip(args.steps, ("read", "heard"), strict=True):
        train(cast, rehearsal, steps, stage == "heard", args.work / f"cast-{stage}.pt")
    export_cast(cast, args.work)


if __name__ == "__main__":
    main()

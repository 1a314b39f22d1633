"""Tunes the voice model until a recognizer hears in it what it hears in the real speech."""

import argparse
import copy
import random
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from torch import Tensor, nn
from transformers import Wav2Vec2CTCTokenizer, Wav2Vec2ForCTC

from training import augment
from training.corpus import Utterance, read_training_corpus
from training.descent import Descent, resume, save
from training.layers import Past
from training.rendering import render
from training.voice import Voice, export_voice, regression_loss
from voiceveil.dsp.frames import FRAME_S, STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner
from voiceveil.models.anonymizer import Fade
from voiceveil.models.encoder import LOOKAHEAD_FRAMES, Encoder
from voiceveil.voices import DEFAULT_VOICE, VOICES

RECOGNIZER = "facebook/wav2vec2-base-960h"
LAG_SAMPLES = round((LOOKAHEAD_FRAMES - 0.5) * FRAME_S * augment.RATE_HZ)
COMPARED_LAYERS = slice(5, 11)
# Spelling alone is so noisy a guide that words are lost. Drift holds the sound near that of the readings, and
# flutter keeps out changes from frame to frame, which the recognizer ignores and which sound rough.
LOSS_WEIGHTS = {"unlikeness": 10, "spelling": 0.15, "drift": 0.5, "flutter": 3}


class Listener:
    def __init__(self) -> None:
        self._network = Wav2Vec2ForCTC.from_pretrained(RECOGNIZER).eval().requires_grad_(False)
        self._tokenizer = Wav2Vec2CTCTokenizer.from_pretrained(RECOGNIZER)

    def hear(self, audio: Tensor):
        return self._network((audio[None] - audio.mean()) / (audio.std() + 1e-6), output_hidden_states=True)

    def losses(self, made: Tensor, real: Tensor, text: str) -> dict[str, Tensor]:
        """How far the inner layers are from those for the real speech, and how unlikely the true letters are."""
        heard = self.hear(made[: len(real)])
        letters = torch.tensor(self._tokenizer(text.upper()).input_ids)
        scores = heard.logits[0].log_softmax(-1)
        spelling = nn.functional.ctc_loss(scores, letters, (len(scores),), (len(letters),), zero_infinity=True)
        layers = (torch.stack(each.hidden_states[COMPARED_LAYERS]) for each in (heard, self.hear(real)))
        return {"unlikeness": 1 - torch.cosine_similarity(*layers, -1).mean(), "spelling": spelling}


def encode(audio: np.ndarray) -> np.ndarray:
    audio, encoder = conditioner(augment.RATE_HZ).process(np.pad(audio, (0, 3200))), Encoder()
    steps = audio[: len(audio) - len(audio) % STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
    return np.concatenate([encoder.step(step).shares() for step in steps])


def example(utterance: Utterance, sounds: augment.Sounds, rng: np.random.Generator) -> tuple[np.ndarray, Tensor]:
    """The encoder knows these recordings, so they are changed until its codes are as unsure as for a stranger."""
    real = soundfile.read(utterance.path, dtype="float32")[0]
    real = soxr.resample(real, augment.RATE_HZ * rng.uniform(0.88, 1.15), augment.RATE_HZ)
    return encode(augment.degrade(real, sounds, rng)), torch.from_numpy(real)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True, help="folders of sounds without speech")
    parser.add_argument("--steps", type=int, default=700)
    args = parser.parse_args()
    utterances = [each for each in read_training_corpus(args.speech) if 8 <= len(each.text.split()) <= 24]
    random.Random(0).shuffle(utterances)
    listener, sounds = Listener(), augment.Sounds(args.sounds)
    network, checkpoint = Voice().eval(), args.work / "diction.pt"
    if not resume(network, args.work / "voice.pt"):
        raise SystemExit(f"{args.work} has no voice. Run training.voice first.")
    untuned, descent, history = copy.deepcopy(network).requires_grad_(False), Descent(network, 3e-4, 0), []
    for step in range(resume(network, checkpoint), args.steps):
        rng, utterance = np.random.default_rng(step), utterances[step % len(utterances)]
        shares, real = example(utterance, sounds, rng)
        gains, codes = torch.from_numpy(Fade().gains(shares)), torch.from_numpy(shares)[None]
        scaled = network.scaled(codes, Past())
        voice = VOICES[rng.choice([DEFAULT_VOICE, DEFAULT_VOICE, *VOICES])]
        made = render(scaled[0] * network.spread + network.mean, gains, voice)[LAG_SAMPLES:]
        losses = listener.losses(made, real, utterance.text)
        before = untuned.scaled(codes, Past())
        losses["drift"] = regression_loss(scaled, before, gains)
        losses["flutter"] = (scaled - before).diff(dim=1).abs().mean()
        descent.step(sum(LOSS_WEIGHTS[name] * loss for name, loss in losses.items()), step / args.steps)
        history.append([loss.item() for loss in losses.values()])
        if (step + 1) % 25 == 0 or step + 1 == args.steps:
            print(f"step {step + 1}: {', '.join(losses)} {np.mean(history[-25:], 0).round(3)}", flush=True)
            save(network, step + 1, checkpoint)
    export_voice(network, args.work)


if __name__ == "__main__":
    main()

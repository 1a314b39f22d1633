"""Tunes the classifier and the voice model together, until recognizers hear in the result what they hear in speech."""

import argparse
import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from training import augment
from training.adversary import Adversary, coded
from training.classifier import CROP_STEPS, Classifier, export_classifier, validate
from training.descent import Descent, resume, save
from training.examples import UNKNOWN, Batch, Examples
from training.layers import Past
from training.listeners import Wav2Vec2, Whisper
from training.rendering import render
from training.voice import Voice, export_voice, regression_loss
from voiceveil.dsp.frames import FRAME_S
from voiceveil.models.anonymizer import Fade
from voiceveil.models.codes import STATE_COUNT
from voiceveil.models.encoder import LOOKAHEAD_FRAMES
from voiceveil.voices import DEFAULT_VOICE, VOICES

LAG_SAMPLES = round((LOOKAHEAD_FRAMES - 0.5) * FRAME_S * augment.RATE_HZ)
SPOKEN_CROPS, SPOKEN_STEPS, LABELLED_CROPS = 8, 80, 12
# Drift holds the sound near that of the readings. Flutter keeps out changes from frame to frame, which the
# recognizers ignore and which sound rough.
LOSS_WEIGHTS = {"whisper": 10, "wav2vec2": 3, "drift": 1, "flutter": 4, "states": 1, "sex": 1, "speaker": 1}
_WAV2VEC2_SHARE = 0.7  # of the steps, since it is slow


class Lesson:
    """`reach` scales what the listeners' gradient does to the codes. More is clearer, and may hide less."""

    def __init__(self, classifier: Classifier, voice: Voice, reach: float, bfloat16: bool) -> None:
        self._classifier, self._voice, self._reach, self._bfloat16 = classifier, voice, reach, bfloat16
        self._untuned = copy.deepcopy(voice).requires_grad_(False)
        self._whisper, self._wav2vec2 = Whisper(bfloat16), Wav2Vec2(bfloat16)

    def scores(self, batch: Batch) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, self._bfloat16):
            return self._classifier(batch.features, Past())

    def losses(self, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
        shares = coded(self.scores(batch)).reshape(len(batch.features), -1, STATE_COUNT)
        gains = torch.from_numpy(np.array([Fade().gains(each) for each in shares.detach().round(decimals=4).numpy()]))
        scaled = self._voice.scaled(shares.detach().lerp(shares, self._reach), Past())
        voices = (VOICES[name] for name in rng.choice([DEFAULT_VOICE, DEFAULT_VOICE, *VOICES], len(shares)))
        made = torch.stack(list(map(render, scaled * self._voice.spread + self._voice.mean, gains, voices)))
        real = batch.clean[:, :-LAG_SAMPLES]
        made = made[:, LAG_SAMPLES:][:, : real.shape[1]]
        losses = {"whisper": self._whisper.unlikeness(made, real)}
        english = [row for row, targets in enumerate(batch.targets) if targets[0] != UNKNOWN][:1]
        if english and rng.random() < _WAV2VEC2_SHARE:
            losses["wav2vec2"] = self._wav2vec2.unlikeness(made[english], real[english])
        now, before = (voice.scaled(shares.detach(), Past()) for voice in (self._voice, self._untuned))
        return losses | {
            "drift": regression_loss(now, before, gains),
            "flutter": (now - before).diff(dim=1).abs().mean(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--reach", type=float, default=0.15)
    parser.add_argument("--bfloat16", action="store_true", help="faster, on a CPU that has it")
    parser.add_argument("--adversary", type=float, default=0, help="the strength of its reversed gradient")
    args = parser.parse_args()
    classifier, voice, checkpoint = Classifier(), Voice().eval(), args.work / "diction.pt"
    if not (resume(classifier, args.work / "classifier.pt") and resume(voice, args.work / "voice.pt")):
        raise SystemExit(f"{args.work} lacks a model. Run training.classifier and training.voice first.")
    labelled, held = Examples(args.work, validation=False), Examples(args.work, validation=True)
    spoken, lesson = (
        Examples(args.work, False, untranscribed=True),
        Lesson(classifier, voice, args.reach, args.bfloat16),
    )
    adversary, history = Adversary(labelled, args.adversary), {name: [] for name in LOSS_WEIGHTS}
    paces = (voice, 6e-4, 0), (classifier, 5e-4, 0.1), (adversary, 3e-3, 0.1)
    descent, *others = (Descent(*pace, args.bfloat16) for pace in paces)
    both = nn.ModuleList([classifier, voice, adversary])
    for step in range(resume(both, checkpoint), args.steps):
        classifier.eval()  # the voice must learn from codes as they are in use
        losses = lesson.losses(spoken.batch(SPOKEN_CROPS, SPOKEN_STEPS, whole_speech=True), np.random.default_rng(step))
        batch = labelled.batch(LABELLED_CROPS, CROP_STEPS)
        classifier.train()
        scores = lesson.scores(batch)
        losses["states"] = nn.functional.nll_loss(scores, batch.targets.flatten())
        losses |= adversary(coded(scores).reshape(LABELLED_CROPS, -1, STATE_COUNT), batch)
        descent.step(sum(LOSS_WEIGHTS[name] * loss for name, loss in losses.items()), step / args.steps, *others)
        for name, loss in losses.items():
            history[name].append(loss.item())
        if (step + 1) % 50 == 0 or step + 1 == args.steps:
            means = ", ".join(f"{name} {np.mean(values[-50:]):.3f}" for name, values in history.items())
            print(f"step {step + 1}: {means}, {validate(classifier, held)}", flush=True)
            save(both, step + 1, checkpoint)
    export_voice(voice, args.work)
    export_classifier(classifier, labelled, args.work)


if __name__ == "__main__":
    main()

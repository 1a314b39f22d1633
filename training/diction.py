"""Tunes all of the anonymizer but its ear, until recognizers hear in the result what they hear in clean speech."""

import argparse
import os
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from training import augment
from training.classifier import export_classifier
from training.corpus import check_trainable, read_training_corpus
from training.crops import STEPS, Crops, Surroundings
from training.descent import resume, save
from training.features import is_for_validation
from training.four_bits import round_products
from training.layers import Past, export
from training.lesson import Lesson
from training.recover import recover
from training.untranscribed import passages
from training.voice import export_voice

_REPORT_STEPS, _CALIBRATION_CROPS = 100, 120


def load_crops(args: argparse.Namespace) -> tuple[Crops, Crops]:
    """For training, and of other speakers for validation."""
    babble = augment.StoredSounds([check_trainable(args.babble)], count=150, seconds=45)
    around, work = Surroundings(augment.Sounds(args.sounds), babble), args.work
    utterances = read_training_corpus(args.speech)
    taught, held = ([each for each in utterances if is_for_validation(each.name) == side] for side in (False, True))
    untranscribed = [passage for folder in args.untranscribed for passage in passages(folder)]
    return Crops(work, taught, untranscribed, around, args.crops), Crops(work, held, [], around, args.crops)


def means(history: list[dict[str, Tensor]]) -> str:
    return ", ".join(f"{name} {torch.stack([each[name] for each in history]).mean():.3f}" for name in history[0])


@torch.no_grad()
def export_tuned(networks: nn.ModuleDict, crops: Crops, work: Path) -> None:
    networks, heard = networks.cpu().eval(), []
    while len(heard) < _CALIBRATION_CROPS:
        heard.extend(crops[len(heard)].heard.float())
    features = torch.stack([networks.ear(audio[:, None], Past()) for audio in heard]).reshape(len(heard), STEPS, -1)
    contexts = round_products(networks.context, lambda: list(map(networks.context.whole, features.split(16))))
    export(networks.context, features[0, :1], work / "assets" / "context.onnx")
    export_classifier(networks.classifier, contexts, work)
    export_voice(networks.voice, work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+", help="of which training.align has labelled some or all")
    parser.add_argument("--start", type=Path, required=True, help="a folder with the four models to go on from")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True, help="folders of sounds without speech")
    parser.add_argument("--babble", type=Path, required=True, help="a folder of speech to mix into backgrounds")
    parser.add_argument("--untranscribed", type=Path, nargs="*", default=[], help="folders of speech in any language")
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--crops", type=int, default=60, help="of speech, in each step")
    parser.add_argument("--listeners", type=float, default=0.3, help="the strength of their gradient on the codes")
    parser.add_argument("--sex", type=float, default=0.15, help="the strength of the adversary that guesses it")
    parser.add_argument("--speaker", type=float, default=0.15, help="the same")
    args = parser.parse_args()
    torch.set_float32_matmul_precision("high" if torch.cuda.is_available() else "highest")
    if not any((args.work / "readings").glob("*.npz")):
        raise SystemExit(f"{args.work} has no readings. Run training.align and training.readings first.")
    (crops, held), checkpoint, history = load_crops(args), args.work / "diction.pt", []
    strengths = {name: getattr(args, name) for name in ("listeners", "sex", "speaker")}
    lesson = Lesson(recover(args.start), crops.peers, strengths, "cuda" if torch.cuda.is_available() else "cpu")
    steps, exams = range(resume(lesson.networks, checkpoint), args.steps), [held[n] for n in range(3)]
    batches = DataLoader(crops, None, sampler=steps, num_workers=(os.cpu_count() or 1) - 1)
    for step, batch in zip(steps, batches, strict=True):
        history.append(lesson.learn(batch, step / args.steps))
        if (step + 1) % _REPORT_STEPS == 0 or step + 1 == args.steps:
            print(f"step {step + 1}: {means(history)}; held out: {means([*map(lesson.examine, exams)])}", flush=True)
            save(lesson.networks, step + 1, checkpoint)
            history.clear()
    export_tuned(lesson.networks, crops, args.work)


if __name__ == "__main__":
    main()

"""Trains the encoder's head and the voice model together, and exports them."""

import argparse
import time
from pathlib import Path

import torch
from torch import nn

from training.anonymizer.layers import export
from training.anonymizer.networks import BIAS_COUNT, FEATURE_COUNT
from training.anonymizer.objective import Objective, Stage
from training.anonymizer.reference import reference_voice
from training.network.descent import Descent, resume, save
from voiceveil.models.codes import CODE_WIDTH, CODES_PER_STEP, FRAMES_PER_CODE

_SHARED_WEIGHTS = {"speech": 2, "pitch": 0.3, "melody": 1, "sex": 1}
STAGES = (
    Stage(
        "imitate",
        steps=250,
        crops=12,
        rates={"head.trunk": 5e-4, "head.exit": 4e-3, "voice.expander": 4e-3, "adversary": 3e-3},
        weights=_SHARED_WEIGHTS | {"embedding": 1, "spectrum": 2, "talker": 1},
        widths=(4, 6, 8, 12),
        draws=(0.05, 0.45),
    ),
    Stage(
        "listen",
        steps=1_600,
        crops=8,
        rates={"head": 6e-4, "voice.expander": 9e-4, "voice.decoder": 3e-4, "adversary": 2e-3},
        weights=_SHARED_WEIGHTS | {"listener": 10, "spectrum": 0.8, "flutter": 2.5, "texture": 4, "talker": 15},
        widths=(CODE_WIDTH,),
        draws=(0.25, 0.55),
    ),
)
_DECAY, _REPORT_STEPS, _SHARE_OF_REFERENCE = 0.02, 100, 0.4


def train(objective: Objective, stage: Stage, checkpoint: Path) -> None:
    networks, history = objective.networks.train(), []
    descents = [Descent(networks.get_submodule(name), rate, _DECAY, True) for name, rate in stage.rates.items()]
    for step in range(resume(networks, checkpoint), stage.steps):
        torch.manual_seed(int.from_bytes(stage.name.encode()[:4]) + step)
        losses = objective.losses(stage)
        networks.zero_grad()
        sum(stage.weights[name] * loss for name, loss in losses.items()).backward()
        for descent in descents:
            descent.move(step / stage.steps)
        history.append([loss.item() for loss in losses.values()])
        if (step + 1) % _REPORT_STEPS == 0 or step + 1 == stage.steps:
            means = torch.tensor(history).mean(0)
            report = ", ".join(f"{name} {mean:.3f}" for name, mean in zip(losses, means, strict=True))
            print(f"{time.strftime('%X')} {stage.name} {step + 1}: {report}", flush=True)
            if not means.isfinite().all():
                raise SystemExit("A loss is not a number. The last checkpoint is kept.")
            save(networks, step + 1, checkpoint)
            history.clear()


@torch.no_grad()
def blend(decoder: nn.Module, reference: nn.Module) -> None:
    """Moves the decoder part of the way back to where it started. That sounds cleaner, and costs no words."""
    for trained, start in zip(decoder.parameters(), reference.parameters(), strict=True):
        trained.lerp_(start, _SHARE_OF_REFERENCE)


def export_models(networks: nn.ModuleDict, folder: Path) -> None:
    export(networks.head.eval(), torch.zeros(1, 1, FEATURE_COUNT), folder / "head.onnx", keep_float=("exit",))
    step = torch.zeros(CODES_PER_STEP * (CODE_WIDTH + FRAMES_PER_CODE) + BIAS_COUNT)
    export(networks.voice.eval(), step, folder / "voice.onnx", keep_float=("entry", "exit"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder voiceveil/assets of version 0.2.0")
    parser.add_argument("work", type=Path, help="holds the examples, and gets the checkpoints and the folder assets")
    parser.add_argument("--listener", default="openai/whisper-base")
    parser.add_argument("--stages", type=int, default=len(STAGES), help="stop after this many")
    args = parser.parse_args()
    torch.manual_seed(0)
    objective = Objective(args.work, args.reference, args.listener)
    for stage in STAGES[: args.stages]:
        train(objective, stage, args.work / f"{stage.name}.pt")
    blend(objective.networks.voice.decoder, reference_voice(args.reference)[1])
    export_models(objective.networks, args.work / "assets")


if __name__ == "__main__":
    main()

"""The recipe from recordings to ONNX, at the smallest size."""

import io
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from tests.speech import FOLDER, RATE, saved
from training.anonymizer import examples, pack, train
from training.anonymizer.layers import Past
from training.anonymizer.networks import BIAS_COUNT
from training.anonymizer.objective import Objective
from voiceveil.models.codes import CODE_WIDTH
from voiceveil.models.runtime import StreamingModel

RELEASE_0_2_0 = "fa0b956"
KEYS = "/usr/share/buckle/wav"


def reference_in(folder):
    command = ["git", "archive", RELEASE_0_2_0, "voiceveil/assets"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("The recipe starts from the models of 0.2.0, which a copy without git's history lacks.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as assets:
        assets.extractall(folder, filter="data")
    return folder / "voiceveil/assets"


def run(module, *arguments):
    with mock.patch.object(sys, "argv", [module.__name__, *map(str, arguments)]):
        module.main()


def streamed(path, steps):
    model = StreamingModel(path)
    return np.concatenate([model.step(step) for step in steps])


def test_two_steps_train_and_resume_and_the_export_streams_what_torch_computes(tmp_path):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    reference, corpus, noise = reference_in(tmp_path), tmp_path / "corpus", tmp_path / "noise"
    saved(noise / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 4 * RATE))
    run(pack, corpus, "--speech", FOLDER.parent / "cards", "--sounds", noise)
    run(examples, reference, tmp_path, corpus / "data-cards.json", "--degrade", KEYS)
    run(examples, reference, tmp_path, *corpus.glob("*.json"))
    objective, stage = (
        Objective(tmp_path, reference, "openai/whisper-tiny"),
        replace(train.STAGES[-1], steps=2, crops=2),
    )
    networks = objective.networks
    weights = networks.head.trunk.entry.weight, networks.voice.decoder.exit.weight
    untrained = [each.clone() for each in weights]
    train.train(objective, stage, tmp_path / "checkpoint.pt")
    trained = [each.clone() for each in weights]
    assert not any(map(torch.equal, untrained, trained))
    weights[0].data.zero_()
    train.train(objective, stage, tmp_path / "checkpoint.pt")
    assert all(map(torch.equal, weights, trained))

    train.export_models(networks, tmp_path)
    normalized = torch.load(tmp_path / "examples/data-cards/data-cards-0.pt")["features"][:75]
    features, biases = normalized / networks.head.trunk.scale + networks.head.trunk.mean, torch.randn(BIAS_COUNT) / 10
    with torch.no_grad():
        heard = networks.head(features[None], Past())
        rows = torch.cat([heard[:, :CODE_WIDTH], torch.ones(len(heard), 2)], 1)
        spoken = networks.voice(torch.cat([rows.flatten(), biases]), Past())
    steps = [np.append(step, biases) for step in rows.reshape(len(features), -1)]
    for name, inputs, expected in (("head", features.numpy(), heard), ("voice", steps, spoken)):
        # int8 rounds, by a small part of how the output moves over time.
        error = streamed(tmp_path / f"{name}.onnx", inputs) - expected.numpy()
        assert np.sqrt(np.mean(error**2)) < 0.15 * expected.var(0).mean().sqrt()


def test_the_languages_that_are_kept_for_measuring_are_refused(tmp_path):
    (folder := tmp_path / "de").mkdir()
    (folder / "validated.tsv").touch()
    with pytest.raises(SystemExit, match="held out"):
        run(pack, tmp_path / "corpus", "--speech", folder)

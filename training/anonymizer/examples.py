"""Runs the frozen backbone over packed shards once, and stores its features with model-made labels."""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, pad

from training.anonymizer.layers import Past
from training.anonymizer.reference import CANDIDATES, LAG_FRAMES, SILENCE, STATE_COUNT, reference_classifier
from training.material import augment
from training.material.augment import RATE_HZ
from voiceveil.dsp.filterbank import HOP_SAMPLES as HOP
from voiceveil.dsp.frames import STEP_SAMPLES
from voiceveil.dsp.leveller import Leveller, conditioner
from voiceveil.dsp.steps import padded_steps
from voiceveil.models.runtime import StreamingModel

_PITCH_WINDOW, _SHORTEST_PERIOD, _LONGEST_PERIOD = 720, 36, 250
_SCENE_FRAMES, _TAIL_SAMPLES = 800, RATE_HZ * 2 // 5


class Labels(NamedTuple):
    """A row for each frame: the reference's likeliest `states` and their `shares`, and a log pitch or zero."""

    states: Tensor
    shares: Tensor
    pitch: Tensor
    is_speech: Tensor


def _smoothed(values: Tensor, frames: int) -> Tensor:
    return avg_pool1d(values[None], frames, 1, frames // 2)[0]


def _log_pitch(frames: Tensor) -> Tensor:
    """By autocorrelation, and zero where the sound is not clearly periodic."""
    windows = pad(frames.flatten().float(), ((_PITCH_WINDOW - HOP) // 2,) * 2).unfold(0, _PITCH_WINDOW, HOP)
    taper, lags = torch.hann_window(_PITCH_WINDOW), torch.arange(_SHORTEST_PERIOD, _LONGEST_PERIOD)
    hertz = torch.fft.rfftfreq(1024, 1 / RATE_HZ)
    band = (hertz > 60) / (1 + (hertz / 1_200) ** 4)
    sums = torch.fft.irfft(torch.fft.rfft(windows * taper, 1024).abs() ** 2 * band)
    loss = torch.fft.irfft(torch.fft.rfft(taper, 1024).abs() ** 2)
    likeness = (sums[:, lags] / (sums[:, :1] + 1e-9) * loss[0] / loss[lags]).clamp(max=1)
    best = (likeness - 0.06 * lags.log2()).argmax(1, keepdim=True)
    is_voiced = (likeness.gather(1, best) > 0.75) & (best > 0) & (best < len(lags) - 1)
    return ((RATE_HZ / lags[best]).log() * is_voiced)[:, 0]


def _label(frames: Tensor, scores: Tensor, is_speech: bool) -> Labels:
    levels, pitch = frames.float().std(1), _log_pitch(frames)
    # In a pause, the reference's odds of speech flicker from frame to frame.
    is_silent = (_smoothed(scores[:, SILENCE].exp(), 5) > 0.45) | (_smoothed(levels, 31) < 0.002) | (not is_speech)
    best, states = scores.topk(CANDIDATES)
    shares = (best.softmax(1) * (best > best[:, :1] - 3.6)).half()
    # The reference misses speech that is unlike read English, so loud voiced sound counts too.
    is_loud = (_smoothed(((pitch > 0) & (levels > 0.03)).float(), 9) > 0.3) & is_speech
    states = (states * ~is_silent[:, None]).byte()
    return Labels(states, shares / shares.sum(1, keepdim=True), pitch, ~is_silent | is_loud)


def _at_new_speeds(audio: np.ndarray, sources: list[dict], rng: np.random.Generator) -> list[np.ndarray]:
    """Each source as (frames, HOP). Conversation is faster than reading."""
    parts = np.split(audio, HOP * np.cumsum([source["frames"] for source in sources])[:-1])
    sped = (soxr.resample(part, RATE_HZ * rng.uniform(0.92, 1.25), RATE_HZ) for part in parts)
    return [part[: len(part) // HOP * HOP].reshape(-1, HOP) for part in sped]


def _degraded(frames: np.ndarray, sounds: augment.Sounds, rng: np.random.Generator) -> np.ndarray:
    """Each few seconds through another room and microphone, at one level."""
    scenes = np.array_split(frames, len(frames) // _SCENE_FRAMES + 1)
    heard = (augment.degrade(scene.ravel() + 1e-5, sounds, rng) for scene in scenes)
    return np.concatenate([0.05 * each / each.std() for each in heard])


class Extractor:
    def __init__(self, reference: Path) -> None:
        self._backbone = [StreamingModel(reference / f"{name}.onnx") for name in ("ear", "context")]
        self._trunk, self._classify = reference_classifier(reference)

    def _features(self, audio: np.ndarray) -> Tensor:
        levelled = Leveller().process(conditioner(RATE_HZ).process(np.pad(audio, (0, _TAIL_SAMPLES))))
        rows = padded_steps(levelled, STEP_SAMPLES)
        for model in self._backbone:
            model.reset()
            rows = np.concatenate([model.step(row) for row in rows])
        return self._trunk.normalized(torch.from_numpy(rows))

    @torch.no_grad()
    def examples(self, shard: Path, sources: list[dict], is_speech: bool, sounds: augment.Sounds | None) -> dict:
        """With `sounds`, the backbone hears the speech faster and degraded. The listener always gets it clean."""
        heard = soundfile.read(shard, HOP * sum(each["frames"] for each in sources), dtype="float32", fill_value=0)[0]
        frames = heard.reshape(-1, HOP)
        if sounds:
            rng = np.random.default_rng(list(shard.name.encode()))
            parts = _at_new_speeds(heard, sources, rng)
            sources = [source | {"frames": len(part)} for source, part in zip(sources, parts, strict=True)]
            frames = np.concatenate(parts)
            heard = _degraded(frames, sounds, rng)
        features, frames = self._features(heard), torch.from_numpy(frames).half()
        scores = self._classify(self._trunk.eval()(features[None], Past())).reshape(-1, STATE_COUNT).log_softmax(1)
        labels = _label(frames, scores[LAG_FRAMES:][: len(frames)], is_speech)._asdict()
        return {"sources": sources, "has_speech": is_speech, "audio": frames, "features": features.half(), **labels}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder voiceveil/assets of version 0.2.0")
    parser.add_argument("work", type=Path)
    parser.add_argument("indexes", type=Path, nargs="+", help="files NAME.json of training.anonymizer.pack")
    parser.add_argument("--shards", type=int, default=1, help="the most of each, at about ten minutes a shard")
    parser.add_argument("--degrade", type=Path, nargs="+", metavar="SOUNDS", help="folders of backgrounds")
    args = parser.parse_args()
    extractor, sounds = Extractor(args.reference), augment.Sounds(args.degrade) if args.degrade else None
    for path in args.indexes:
        index, folder = json.loads(path.read_text()), args.work / "examples" / path.stem
        folder.mkdir(parents=True, exist_ok=True)
        for name, sources in list(index["shards"].items())[: args.shards]:
            if not (target := (folder / name).with_suffix(".pt")).exists():
                torch.save(extractor.examples(path.parent / name, sources, index["is_speech"], sounds), folder / "part")
                (folder / "part").replace(target)


if __name__ == "__main__":
    main()

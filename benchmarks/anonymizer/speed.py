"""CPU time beside Mimi and the baselines, the time of each block, and the graph's delay. One thread each."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.signal
import torch
from threadpoolctl import threadpool_limits
from transformers import MimiModel

import voiceveil
from benchmarks.anonymizer.systems import SYSTEMS
from benchmarks.material.corpus import RATE_HZ, load_speech
from benchmarks.measures.signals import delay_ms
from voiceveil.dsp.frames import FRAME_S, FRAMES_PER_STEP
from voiceveil.models.encoder import NETWORKS
from voiceveil.models.runtime import ASSETS, StreamingModel, load_model

_SECONDS, _ROUNDS, _PIECE_S = 40, 3, 10


def _cpu_s(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    speech = load_speech(parser.parse_args().speech, _SECONDS)
    torch.set_num_threads(1)
    threadpool_limits(1)
    mimi = MimiModel.from_pretrained("kyutai/mimi").eval()
    whole = torch.from_numpy(scipy.signal.resample_poly(speech, 3, 2))[None, None]
    blocks = scipy.signal.resample_poly(speech, 3, 1).reshape(-1, 480)
    streams = {level: voiceveil.Filter(48_000, level) for level in ("veil", "mask")}
    block_ms: dict[str, list[float]] = {level: [] for level in streams}

    def stream(level: str) -> None:
        for block in blocks:
            started = time.perf_counter()
            streams[level].process(block)
            block_ms[level].append(1000 * (time.perf_counter() - started))

    paths = [ASSETS / f"{name}.onnx" for name in (*NETWORKS, "voice")]
    models = [(StreamingModel(path), np.zeros(load_model(path).get_inputs()[0].shape)) for path in paths]
    weights = np.ones(sum(path.stat().st_size for path in paths) // 8, np.uint64)
    steps = range(round(_SECONDS / FRAME_S / FRAMES_PER_STEP))

    def round_trip(audio: torch.Tensor) -> object:
        return mimi.decode(mimi.encode(audio).audio_codes)

    work = {
        "mimi": lambda: round_trip(whole),
        f"mimi in {_PIECE_S} s pieces": lambda: [round_trip(piece) for piece in whole.split(_PIECE_S * 24_000, -1)],
        "veil": lambda: stream("veil"),
        "veil's models alone": lambda: [model.step(values) for _ in steps for model, values in models],
        "reading as many bytes as their weights": lambda: [weights.max() for _ in steps],
        "mask": lambda: stream("mask"),
        "pitch-shift": lambda: SYSTEMS["pitch-shift"](speech),
        "mcadams": lambda: SYSTEMS["mcadams"](speech),
    }
    rounds = np.array([[_cpu_s(job) / _SECONDS for job in work.values()] for _ in range(_ROUNDS)])
    costs = dict(zip(work, np.median(rounds, 0), strict=True))
    for name, cost in costs.items():
        print(f"{name}: {cost:.4f} CPU s for each second of audio, {cost / costs['mimi']:.3f} of Mimi's")
    for level, times in block_ms.items():
        live = voiceveil.Filter(RATE_HZ, level)
        print(
            f"{level}: a 10 ms block takes {np.mean(times):.2f} ms on average, {np.quantile(times, 0.999):.2f} at the "
            f"99.9th percentile and {max(times):.2f} at worst. Delay: {delay_ms(speech, live.process(speech), RATE_HZ)}"
            f" ms measured, {1000 * live.delay_samples / RATE_HZ:.1f} declared."
        )


if __name__ == "__main__":
    main()

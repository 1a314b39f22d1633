"""Reads a recording in any format."""

from pathlib import Path

import av
import numpy as np

from training.material.augment import RATE_HZ


def read_audio(path: Path) -> np.ndarray:
    resampler = av.AudioResampler("flt", "mono", RATE_HZ)
    with av.open(path, metadata_errors="ignore") as file:
        frames = [part for frame in (*file.decode(audio=0), None) for part in resampler.resample(frame)]
    return np.concatenate([np.zeros(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)])

"""Secure modular hashes (Jiménez, Raj and others): bit = floor(phi·x + u) mod 2, with phi and u from a key.

The share of bits that differ follows the distance of near points, and is one half for far ones.
"""

import hashlib
import math

import numpy as np

from voiceveil.dsp.graph import Samples

KEY_BYTES, BITS = 32, 16_384
# Smaller hides nearer distances, and needs more bits for the same accuracy.
_DELTA = 1.8


class ModularHash:
    def __init__(self, key: bytes, dimensions: int) -> None:
        # Stored hashes must outlast numpy's generators, which may change, and are not made for secrets.
        stream = hashlib.shake_256(b"voiceveil modular hash 1" + key).digest(
            4 * BITS * (dimensions + dimensions % 2 + 1)
        )
        uniform = (np.frombuffer(stream, "<u4") + 0.5) / 2**32
        radii, turns = uniform[BITS:].reshape(2, -1)
        normal = np.sqrt(-2 * np.log(radii)) * [np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]
        self.projection = np.ascontiguousarray(normal.reshape(-1, BITS)[:dimensions] / _DELTA, np.float32)
        self.offsets = (2 * uniform[:BITS]).astype(np.float32)

    def __call__(self, point: Samples) -> bytes:
        return np.packbits(np.floor(point @ self.projection + self.offsets).astype(np.int32) & 1).tobytes()


def differing_share(first: bytes, second: bytes) -> float:
    return (int.from_bytes(first) ^ int.from_bytes(second)).bit_count() / BITS


def expected_share(cosine: float) -> float:
    """For two points of unit length."""
    spread = math.pi * math.sqrt(2 - 2 * cosine) / _DELTA
    return 0.5 - 4 / math.pi**2 * sum(math.exp(-((odd * spread) ** 2) / 2) / odd**2 for odd in range(1, 200, 2))

"""The distance of two voices under BFV, by TenSEAL. The user's device holds the only key.

The service squares the difference, hides each slot under a random mask, and has the device decrypt and add up.
A second copy, times a secret factor, shows whether the device changed the sum.
"""

import functools
import secrets
from typing import Any

import numpy as np

from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.link.wire import LinkError

MOST_DIMENSIONS = 1_024
_DEGREE, _MODULUS, _SCALE = 8_192, 1_099_511_922_689, 2**15
_ADVICE = 'Encrypted matching needs the extra `encrypted`. Run `pip install ".[encrypted]"` in the clone.'


def _tenseal() -> Any:
    try:
        import tenseal
    except ImportError as error:
        raise UserError(_ADVICE) from error
    return tenseal


def _new_context() -> Any:
    tenseal = _tenseal()
    context = tenseal.context(
        tenseal.SCHEME_TYPE.BFV, _DEGREE, _MODULUS, encryption_type=tenseal.ENCRYPTION_TYPE.SYMMETRIC, n_threads=1
    )
    context.auto_relin = context.auto_mod_switch = False
    return context


# The service only computes, for which the parameters are enough. This context's own key is never used.
_service_context = functools.cache(_new_context)


def new_key() -> bytes:
    return bytes(_new_context().serialize(False, True, False, False))


def _load(context: Any, data: bytes) -> Any:
    try:
        vector = _tenseal().bfv_vector_from(context, data)
    except (ValueError, RuntimeError) as error:
        raise LinkError("The other device sent a ciphertext that can't be read.") from error
    if not 0 < vector.size() <= MOST_DIMENSIONS or len(vector.ciphertext()) != 1:
        raise LinkError(f"A ciphertext must hold 1 to {MOST_DIMENSIONS} numbers.")
    return vector


class Device:
    def __init__(self, key: bytes) -> None:
        self._context = _tenseal().context_from(key, n_threads=1)

    def encrypt(self, point: Samples) -> bytes:
        return bytes(_tenseal().bfv_vector(self._context, np.rint(point * _SCALE).astype(int).tolist()).serialize())

    def add_up(self, masked: bytes) -> int:
        return int(sum(_load(self._context, masked).decrypt()) % _MODULUS)


def check_template(template: bytes) -> None:
    _load(_service_context(), template)


def _signed(value: int) -> int:
    return value - _MODULUS * (value > _MODULUS // 2)


class Challenge:
    """The service's side of one match."""

    def __init__(self, template: bytes, probe: bytes) -> None:
        first, second = _load(_service_context(), template), _load(_service_context(), probe)
        self._factor = 1 + secrets.randbelow(_MODULUS - 1)
        masks = [[_signed(secrets.randbelow(_MODULUS)) for _ in range(first.size())] for _ in range(2)]
        self._mask_sums = [sum(mask) for mask in masks]
        try:
            difference = first - second
            squares = difference * difference
            copies = squares, squares * ([_signed(self._factor)] * first.size())
            self.masked = [bytes((copy + mask).serialize()) for copy, mask in zip(copies, masks, strict=True)]
        except (ValueError, RuntimeError) as error:
            raise LinkError("The two ciphertexts do not fit each other.") from error

    def cosine(self, sums: list[int]) -> float:
        """-1 for sums that were tampered with."""
        squared, check = ((total - mask) % _MODULUS for total, mask in zip(sums, self._mask_sums, strict=True))
        return max(-1, 1 - squared / _SCALE**2 / 2) if check == self._factor * squared % _MODULUS else -1

"""The share of bits in which two modular hashes differ, under BFV by TenSEAL. The user's device holds the only key.

The service multiplies the two hashes' signs, hides each slot under a random mask, and has the device decrypt and add
up. A second copy, times a secret factor, shows whether the device changed the sum or sent anything but signs.

The device can't see what it is asked to decrypt, so a dishonest service can read what was encrypted. That is why it
is a keyed hash, which can be revoked and links to nothing, and never the voice's point.
"""

import functools
import secrets
from typing import Any

import numpy as np

from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.link.wire import LinkError
from voiceveil.privacy.modular_hash import BITS

# A hash takes two ciphertexts.
_SLOTS, _MODULUS = BITS // 2, 1_099_511_922_689
_LENGTH_BYTES = 4
_LEGACY_SCALE = 2**15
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
        tenseal.SCHEME_TYPE.BFV, _SLOTS, _MODULUS, encryption_type=tenseal.ENCRYPTION_TYPE.SYMMETRIC, n_threads=1
    )
    context.auto_relin = context.auto_mod_switch = False
    return context


# The service only computes, for which the parameters are enough. This context's own key is never used.
_service_context = functools.cache(_new_context)


def new_key() -> bytes:
    return bytes(_new_context().serialize(False, True, False, False))


def _load(context: Any, data: bytes, slots: int = _SLOTS) -> Any:
    tenseal = _tenseal()
    try:
        vector = tenseal.bfv_vector_from(context, data)
    except (ValueError, RuntimeError) as error:
        raise LinkError("The other device sent a ciphertext that can't be read.") from error
    if vector.size() != slots or len(vector.ciphertext()) != 1:
        raise LinkError(f"A ciphertext must hold {slots} numbers.")
    return vector


def _load_halves(data: bytes) -> list[Any]:
    end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES])
    return [_load(_service_context(), half) for half in (data[_LENGTH_BYTES:end], data[end:])]


class Device:
    def __init__(self, key: bytes) -> None:
        self._context = _tenseal().context_from(key, n_threads=1)

    def encrypt(self, hashed: bytes) -> bytes:
        """The first ciphertext's length, then both ciphertexts. A bit of 1 becomes +1, and a bit of 0 becomes -1."""
        signs = 2 * np.unpackbits(np.frombuffer(hashed, np.uint8)).astype(int) - 1
        first, second = (
            bytes(_tenseal().bfv_vector(self._context, half.tolist()).serialize()) for half in signs.reshape(2, _SLOTS)
        )
        return len(first).to_bytes(_LENGTH_BYTES) + first + second

    def add_up(self, masked: bytes) -> int:
        return int(sum(_load(self._context, masked).decrypt()) % _MODULUS)

    def legacy_point(self, ciphertext: bytes, dimensions: int) -> Samples:
        """The point in a voiceprint of 0.2.0."""
        point = np.array(_load(self._context, ciphertext, dimensions).decrypt()) / _LEGACY_SCALE
        if abs(np.linalg.norm(point) - 1) > 0.01:
            raise LinkError("The other device sent a ciphertext that holds no voice.")
        return np.asarray(point, np.float32)


def check_template(template: bytes) -> None:
    _load_halves(template)


def _signed(value: int) -> int:
    value %= _MODULUS
    return value - _MODULUS if value > _MODULUS // 2 else value


def _random_slots() -> list[int]:
    return [_signed(secrets.randbelow(_MODULUS)) for _ in range(_SLOTS)]


class Challenge:
    """The service's side of one match."""

    def __init__(self, template: bytes, probe: bytes) -> None:
        stored, tried = _load_halves(template), _load_halves(probe)
        self._factor = 1 + secrets.randbelow(_MODULUS - 1)
        first_mask, second_mask = _random_slots(), _random_slots()
        self._offsets = [sum(first_mask), sum(second_mask)]
        try:
            products = stored[0] * tried[0] + stored[1] * tried[1]
            check = products * ([_signed(self._factor)] * _SLOTS)
            for half in tried:
                # Only a sign has a square of 1, so for any other number these weights do not cancel.
                weights = _random_slots()
                check += half * half * weights
                self._offsets[1] += sum(weights)
            self.masked = bytes((products + first_mask).serialize()), bytes((check + second_mask).serialize())
        except (ValueError, RuntimeError) as error:
            raise LinkError("The two ciphertexts do not fit each other.") from error

    def differing_share(self, first_sum: int, second_sum: int) -> float:
        """1 for a probe or sums that were tampered with."""
        agreement, check = _signed(first_sum - self._offsets[0]), second_sum - self._offsets[1]
        if (check - self._factor * agreement) % _MODULUS:
            return 1.0
        return (1 - agreement / BITS) / 2

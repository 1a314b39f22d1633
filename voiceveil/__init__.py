"""A real-time, on-device voice privacy filter."""

import importlib
from typing import TYPE_CHECKING

from voiceveil.errors import UserError

if TYPE_CHECKING:
    from voiceveil.filter import Filter, anonymize

__all__ = ["Filter", "UserError", "anonymize"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `voiceveil toggle` does not wait for numba and onnxruntime.
    if name in __all__:
        return getattr(importlib.import_module("voiceveil.filter"), name)
    raise AttributeError(f"module 'voiceveil' has no attribute {name!r}")

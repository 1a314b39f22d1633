"""Compiles the per-sample loops."""

import functools
from collections.abc import Callable
from typing import TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """Compiles with numba, free of the interpreter's lock, and cached where there is a folder to write to."""
    compile_it = functools.partial(numba.njit, function, nogil=True, fastmath={"reassoc", "contract"})
    try:
        return cast(_Function, compile_it(cache=True))
    except RuntimeError:  # a read-only install with no home folder
        return cast(_Function, compile_it())

"""Compiles the per-sample loops."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., object])


@functools.cache
def _compiled(function: Callable[..., object]) -> Any:
    import numba

    compile_it = functools.partial(numba.njit, function, nogil=True, fastmath={"reassoc", "contract"})
    try:
        return compile_it(cache=True)
    except RuntimeError:  # a read-only install with no home folder
        return compile_it()


class _Kernel:
    """Imports numba only at its first call, since a key that mutes must not wait for that."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function

    @property
    def _numba_type_(self) -> Any:
        """By this, numba lets one kernel call another."""
        return _compiled(self._function)._numba_type_

    def __call__(self, *arguments: object, **named: object) -> object:
        return _compiled(self._function)(*arguments, **named)


def kernel(function: _Function) -> _Function:
    """Compiles with numba, free of the interpreter's lock, and cached where there is a folder to write to."""
    return cast(_Function, _Kernel(function))

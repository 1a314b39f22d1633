"""Remembers which files `file` wrote and how, so that a second run can go on, and never takes an original for one.

A receipt holds only hashes. Losing it costs nothing but that: its file then counts as someone else's.
"""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path

from voiceveil.app.store import vault
from voiceveil.app.store.atomic import atomically

_VERSION = 1


def digest(*values: object) -> str:
    return hashlib.sha256(ascii((_VERSION, *values)).encode()).hexdigest()[:32]


def state_of(path: Path) -> str:
    """It changes when the file does."""
    status = path.stat()
    return digest(status.st_size, status.st_mtime_ns)


def _receipt(path: Path) -> Path:
    return vault.receipts_folder() / digest(path.parent.resolve() / path.name)


def recipe_of(path: Path) -> str | None:
    """What `path` was written with, if it is still as `file` wrote it."""
    try:
        state, _, recipe = _receipt(path).read_text("ascii", "replace").partition(" ")
        return recipe if state == state_of(path) else None
    except OSError:
        return None


@contextlib.contextmanager
def with_receipt(path: Path, recipe: str, overwrite: bool, mode: int = 0o666) -> Iterator[Path]:
    """As `atomically`. The receipt comes first, so that no interruption leaves a result without one."""
    with atomically(path, overwrite=overwrite, mode=mode) as partial:
        yield partial
        with contextlib.suppress(OSError):
            for folder in (vault.data_folder(), vault.receipts_folder()):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            _receipt(path).write_text(f"{state_of(partial)} {recipe}")

"""Files that appear whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from voiceveil.errors import UserError


@contextlib.contextmanager
def atomically(path: Path, *, overwrite: bool, mode: int = 0o666) -> Iterator[Path]:
    """Gives a hidden file beside `path` to write, which takes its name only if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".voiceveil-{secrets.token_hex(6)}.part")
    partial.touch(mode, exist_ok=False)
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if not overwrite:
            refuse_existing(path)
        partial.replace(path)
        _sync_folder(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    """Without this, a power cut could undo the renaming. Windows and some network drives can't sync a folder."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UserError(f"{path} exists already. Choose another name, or add --overwrite")

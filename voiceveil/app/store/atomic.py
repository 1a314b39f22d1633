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
    finally:
        partial.unlink(missing_ok=True)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UserError(f"{path} exists already. Choose another name, or add --overwrite")

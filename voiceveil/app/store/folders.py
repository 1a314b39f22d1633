"""Where the running processes keep their sockets, locks and notes."""

import os
import sys
import warnings
from pathlib import Path

import platformdirs


def runtime_folder() -> Path:
    """A folder that only this user can enter."""
    with warnings.catch_warnings(action="ignore"):
        folder = platformdirs.user_runtime_path("voiceveil", appauthor=False)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if sys.platform != "win32":
        found = folder.lstat()
        if found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(f"Other users can reach {folder}. Remove it, or set XDG_RUNTIME_DIR to your own.")
    return folder

"""Starts a command when the user logs in."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path

import platformdirs

from voiceveil.platform import systemd


def _entry(command: list[str]) -> tuple[Path, bytes]:
    if sys.platform == "darwin":
        agent = {"Label": "voiceveil", "ProgramArguments": command, "KeepAlive": {"SuccessfulExit": False}}
        return Path.home() / "Library/LaunchAgents/voiceveil.plist", plistlib.dumps(agent | {"RunAtLoad": True})
    if sys.platform == "win32":
        line = subprocess.list2cmdline(command).replace("%", "%%")
        script = f'@chcp 65001 >nul\r\n@start "voiceveil" /min {line}\r\n'
        return Path(
            os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/Startup/voiceveil.cmd"
        ), script.encode()
    return platformdirs.user_config_path() / "systemd/user" / systemd.UNIT_NAME, systemd.unit(command).encode()


def set_autostart(on: bool, command: list[str]) -> Path:
    """Returns the file that it wrote or removed."""
    path, content = _entry(command)
    # The link that `systemctl --user enable` makes. Making it here needs no running systemd, as in a Pi's image.
    link = path.parent / "default.target.wants" / path.name
    link.unlink(missing_ok=True)
    if not on:
        path.unlink(missing_ok=True)
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if path.name == systemd.UNIT_NAME:
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(path)
    return path

"""Starts voiceveil when the user logs in, and lists it in the applications menu."""

import os
import plistlib
import re
import sys
from pathlib import Path

import platformdirs

from voiceveil.platform import systemd


def _desktop_entry(command: list[str], icon: Path) -> str:
    # An argument is escaped once for the quotes around it, and once more as the file's value.
    words = (re.sub(r'(["`$\\])', r"\\\1", word).replace("\\", "\\\\").replace("%", "%%") for word in command)
    line = " ".join(f'"{word}"' for word in words).replace("\n", "\\n")
    return (
        "[Desktop Entry]\nType=Application\nName=voiceveil\nComment=Speak in another voice\n"
        f"Exec={line}\nIcon={icon}\nCategories=AudioVideo;Audio;\n"
    )


def _batch_word(word: str) -> str:
    """Always in quotes, where cmd takes & | < > and ^ as text. A doubled quote stays inside them, unlike \\"."""
    word = re.sub(r'(\\+)(?="|$)', r"\1\1", word)
    return '"' + word.replace('"', '""').replace("%", "%%") + '"'


def _paths() -> tuple[Path, ...]:
    """On Linux: the desktop's entry, the systemd unit, and the link that `systemctl --user enable` would make."""
    if sys.platform == "darwin":
        return (Path.home() / "Library/LaunchAgents/voiceveil.plist",)
    if sys.platform == "win32":
        return (Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/Startup/voiceveil.cmd"),)
    config, unit = platformdirs.user_config_path(), systemd.UNIT_NAME
    units = config / "systemd/user"
    return config / "autostart/voiceveil.desktop", units / unit, units / "default.target.wants" / unit


def _write(path: Path, content: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8")
    return path


def is_on() -> bool:
    return any(path.exists() for path in _paths())


def set_autostart(on: bool, command: list[str], icon: Path | None = None, networked: bool = False) -> Path | None:
    """A command with an icon is a desktop app. Each way of starting replaces the other, so that they never race."""
    entry, *unit_paths = _paths()
    for path in (entry, *unit_paths):
        path.unlink(missing_ok=True)
    if not on:
        return None
    if sys.platform == "darwin":
        agent = {"Label": "voiceveil", "ProgramArguments": command, "KeepAlive": {"SuccessfulExit": False}}
        return _write(entry, plistlib.dumps(agent | {"RunAtLoad": True}).decode())
    if sys.platform == "win32":
        line = " ".join(map(_batch_word, command))
        return _write(entry, f'@chcp 65001 >nul\n@start "voiceveil" /min {line}\n')
    if icon:
        return _write(entry, _desktop_entry(command, icon))
    unit, link = unit_paths
    _write(unit, systemd.unit(command, networked))
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(unit)
    return unit


def launcher_path() -> Path:
    return platformdirs.user_data_path() / "applications/voiceveil.desktop"


def set_launcher(on: bool, command: list[str], icon: Path) -> None:
    if on:
        _write(launcher_path(), _desktop_entry(command, icon))
    else:
        launcher_path().unlink(missing_ok=True)


def set_guard_entry(command: list[str] | None) -> None:
    """Has the desktop start the guard at each login, or with None no longer."""
    path = platformdirs.user_config_path() / "autostart/voiceveil-guard.desktop"
    if command:
        _write(path, _desktop_entry(command, Path("audio-input-microphone")))
    else:
        path.unlink(missing_ok=True)

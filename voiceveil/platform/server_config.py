"""What the sound server reads at its start, so that it never comes up with a real microphone as the default."""

import importlib.resources
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from voiceveil.platform import virtual_mic
from voiceveil.platform.pipewire import run_tool

if TYPE_CHECKING:  # `voiceveil release` also runs where there is no libpulse
    from voiceveil.platform.sound_server import SoundServer

_NOTE = "# voiceveil keeps apps away from the real microphone with this. `voiceveil release` removes it."
_END_NOTE = "# The end of voiceveil's part."
_PULSE_PART = re.compile(rf"\n{re.escape(_NOTE)}\n.*?{re.escape(_END_NOTE)}\n", re.DOTALL)
# A user's script takes the place of the system's, so a new one has to include that.
_PULSE_START = ".include /etc/pulse/default.pa\n"
# The hook is only wanted, so WirePlumber starts even if it fails to load.
_WIREPLUMBER_COMPONENTS = """\
wireplumber.components = [
  { name = voiceveil.lua, type = script/lua, provides = hooks.voiceveil }
  { type = virtual, provides = policy.voiceveil, wants = [ hooks.voiceveil ] }
]
wireplumber.profiles = { main = { policy.voiceveil = required } }
"""
_ALLOWED_KEY = "voiceveil.allowed"


def _pipewire_fragment() -> Path:
    return platformdirs.user_config_path() / "pipewire/pipewire.conf.d/voiceveil.conf"


def _wireplumber_fragment() -> Path:
    return platformdirs.user_config_path() / "wireplumber/wireplumber.conf.d/voiceveil.conf"


def _wireplumber_hook() -> Path:
    return platformdirs.user_data_path() / "wireplumber/scripts/voiceveil.lua"


def _pulse_script() -> Path:
    """PulseAudio has no folder for a user's fragments, and ignores XDG_CONFIG_HOME."""
    if folder := os.environ.get("PULSE_CONFIG_PATH"):
        return Path(folder, "default.pa")
    older = Path.home() / ".pulse/default.pa"
    return older if older.exists() else Path.home() / ".config/pulse/default.pa"


def _read(path: Path) -> str | None:
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else None


def _write(path: Path, text: str) -> None:
    """Whole or not at all, since half a file could stop the server from starting."""
    if _read(path) != text:
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.part")
        partial.write_bytes(text.encode(errors="surrogateescape"))
        partial.replace(path)


def install(server: "SoundServer") -> None:
    if not (pipewire := server.pipewire()):
        modules = [f"load-module {name} {arguments}" for name, arguments in virtual_mic.pulse_standby()]
        lines = [_NOTE, ".nofail", *modules, f"set-default-source {virtual_mic.STANDBY}", _END_NOTE]
        script = _read(_pulse_script())
        users_part = _PULSE_START if script is None else _PULSE_PART.sub("", script)
        _write(_pulse_script(), "\n".join([users_part, *lines, ""]))
        return
    nodes = virtual_mic.pipewire_standby().values()
    objects = "".join(f"  {{ factory = adapter, flags = [ nofail ], args = {node} }}\n" for node in nodes)
    _write(_pipewire_fragment(), f"{_NOTE}\ncontext.objects = [\n{objects}]\n")
    if pipewire.wireplumber_takes_hooks():
        _write(_wireplumber_hook(), importlib.resources.files(__package__).joinpath("wireplumber_hook.lua").read_text())
        _write(_wireplumber_fragment(), f"{_NOTE}\n{_WIREPLUMBER_COMPONENTS}")


def tell_hook(server: "SoundServer", allowed: list[str]) -> None:
    """Gives WirePlumber's hook the names of the apps that may hear the real voice."""
    pipewire = server.pipewire()
    if pipewire and pipewire.wireplumber_takes_hooks() and pipewire.settings.get(_ALLOWED_KEY, []) != allowed:
        run_tool("pw-metadata", 0, _ALLOWED_KEY, json.dumps(allowed, ensure_ascii=False), "Spa:String:JSON")
        pipewire.settings[_ALLOWED_KEY] = allowed


def remove() -> None:
    for path in (_pipewire_fragment(), _wireplumber_fragment(), _wireplumber_hook()):
        path.unlink(missing_ok=True)
    script = _read(_pulse_script())
    if script and _PULSE_PART.search(script):
        users_part = _PULSE_PART.sub("", script)
        if users_part == _PULSE_START:
            _pulse_script().unlink()
        else:
            _write(_pulse_script(), users_part)

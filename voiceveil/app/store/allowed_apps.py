"""The apps that the user lets hear their real voice.

They are kept apart from the settings, so that the guard works whatever is wrong with those.
"""

from dataclasses import dataclass

import platformdirs

from voiceveil.app.store.record_file import RecordFile


@dataclass(frozen=True)
class _Allowed:
    apps: list[str]


def _file() -> RecordFile[_Allowed]:
    return RecordFile(platformdirs.user_config_path("voiceveil", appauthor=False) / "allowed-apps.json", _Allowed)


def allowed_apps() -> list[str]:
    """A file that can't be read allows no app."""
    stored = _file().read()
    return stored.apps if stored else []


def set_allowed(app: str, allowed: bool) -> None:
    others = [name for name in allowed_apps() if name.casefold() != app.casefold()]
    _file().write(_Allowed(sorted([*others, app]) if allowed else others))

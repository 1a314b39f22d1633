"""What the guard remembers. The record exists from `run` until `release`, and outlasts a reboot."""

from dataclasses import dataclass

import platformdirs

from voiceveil.app.store.record_file import RecordFile


@dataclass(frozen=True)
class GuardRecord:
    """`microphone` would be the default without voiceveil.

    The sound server restores an app's mute the next time that it runs, so `muted_apps` are those to be unmuted.
    """

    microphone: str | None = None
    muted_apps: tuple[str, ...] = ()


def _file() -> RecordFile[GuardRecord]:
    return RecordFile(platformdirs.user_state_path("voiceveil", appauthor=False) / "guard.json", GuardRecord)


def load_record() -> GuardRecord | None:
    """None means that the guard is off duty. A damaged record does not."""
    return _file().read() or (GuardRecord() if _file().path.exists() else None)


def save_record(record: GuardRecord) -> None:
    _file().write(record)


def remove_record() -> None:
    _file().remove()

"""A small record in a file of its own, for the guard, which has to go on whatever it finds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from voiceveil.app.store.atomic import atomically
from voiceveil.app.store.formats import Format, Record
from voiceveil.errors import UserError


@dataclass(frozen=True)
class RecordFile(Generic[Record]):
    path: Path
    record: type[Record]

    def read(self) -> Record | None:
        """None if it is missing or damaged."""
        try:
            return Format(self.record).decode(self.path.read_bytes(), self.path, "Remove it.")
        except (OSError, UserError):
            return None

    def write(self, record: Record) -> None:
        with atomically(self.path, overwrite=True, mode=0o600) as partial:
            partial.write_bytes(Format(self.record).encode(record))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

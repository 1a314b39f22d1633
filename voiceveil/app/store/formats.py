"""Typed records as JSON with a version."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from voiceveil.errors import UserError

Record = TypeVar("Record")
Json = dict[str, Any]


class DamagedError(UserError):
    """What was stored can't be read, and trying again will not help."""


@dataclass(frozen=True)
class Format(Generic[Record]):
    """The first of the `upgrades` turns version 1 into version 2, and so on. Bytes are stored as base64."""

    record: type[Record]
    upgrades: tuple[Callable[[Json], Json], ...] = ()

    @property
    def version(self) -> int:
        return 1 + len(self.upgrades)

    def encode(self, record: Record) -> bytes:
        return json.dumps({"version": self.version, **msgspec.to_builtins(record)}).encode()

    def decode(self, content: bytes, path: Path, remedy: str) -> Record:
        try:
            fields = json.loads(content)
            version = fields.pop("version")
            if 1 <= version <= self.version:
                for upgrade in self.upgrades[version - 1 :]:
                    fields = upgrade(fields)
                return msgspec.convert(fields, self.record)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.ValidationError) as error:
            raise DamagedError(f"{path} is damaged. {remedy}") from error
        raise UserError(f"{path} has version {version}, and this voiceveil reads {self.version}. Upgrade voiceveil.")

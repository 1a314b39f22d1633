"""The user's personal data: typed documents, encrypted under one key, each written whole or not at all."""

import contextlib
import functools
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

import filelock
import platformdirs
from cryptography.fernet import Fernet, InvalidToken

from voiceveil.app.store.atomic import atomically
from voiceveil.app.store.formats import DamagedError, Format, Record
from voiceveil.errors import UserError

_RESTORE_KEY = "Restore it from a backup, or start again with `voiceveil data erase`."


class KeyLostError(DamagedError):
    """No document can be read."""


@dataclass(frozen=True)
class _KeyFile:
    """Has the name of the key's entry in the system's key store or, where there is none, the key itself."""

    entry: str | None = None
    key: str | None = None

    def __post_init__(self) -> None:
        if not self.entry:
            Fernet(self.key or "")  # raises unless it is a key


_KEY_FILE = Format(_KeyFile)


def data_folder() -> Path:
    return platformdirs.user_data_path("voiceveil", appauthor=False)


def receipts_folder() -> Path:
    """Where `voiceveil file` notes what it has finished. It holds only hashes, and so is not encrypted."""
    return data_folder() / "receipts"


def _key_path() -> Path:
    return data_folder() / "key.json"


def locked() -> filelock.BaseFileLock:
    data_folder().mkdir(0o700, parents=True, exist_ok=True)
    return filelock.FileLock(data_folder() / "lock", is_singleton=True)


def write_privately(path: Path, content: bytes) -> None:
    with atomically(path, overwrite=True, mode=0o600) as partial:
        partial.write_bytes(content)


def _read_key_file() -> _KeyFile | None:
    """None if nothing is stored yet."""
    has_documents = any(data_folder().glob("*.vault"))  # asked first, since the key is written before them
    try:
        return _KEY_FILE.decode(_key_path().read_bytes(), _key_path(), _RESTORE_KEY)
    except FileNotFoundError as error:
        if has_documents:
            raise KeyLostError(f"The key {_key_path()} is missing. {_RESTORE_KEY}") from error
        return None
    except DamagedError as error:
        raise KeyLostError(str(error)) from error


def _make_key() -> _KeyFile:
    from voiceveil.platform import key_store  # slow to import, and most commands need no key

    key, entry = Fernet.generate_key().decode(), f"data-{secrets.token_hex(8)}"
    # The file says where the key is, so that a store which is out of reach today never leads to a second key.
    place = _KeyFile(entry=entry) if key_store.keep(entry, key) else _KeyFile(key=key)
    write_privately(_key_path(), _KEY_FILE.encode(place))
    return place


@functools.cache
def _stored_key(entry: str) -> str:
    from voiceveil.platform import key_store

    try:
        key = key_store.fetch(entry)
    except key_store.LockedError as error:
        raise UserError(
            "The key to your data is in the system's key store, which is locked or out of reach. Unlock it in your "
            "desktop session. If it is gone for good, start again with `voiceveil data erase --force`."
        ) from error
    if not key:
        raise KeyLostError(f"The system's key store no longer has the key to your data. {_RESTORE_KEY}")
    return key


def _cipher() -> Fernet:
    if not (place := _read_key_file()):
        with locked():
            place = _read_key_file() or _make_key()
    return Fernet(_stored_key(place.entry) if place.entry else str(place.key))


def key_place() -> str | None:
    if not (place := _read_key_file()):
        return None
    return "the system's key store" if place.entry else f"{_key_path()}, which only you can read"


def check_key() -> None:
    """Raises if there is a key, and it can't be had."""
    if _read_key_file():
        _cipher()


@dataclass(frozen=True)
class Document(Generic[Record]):
    """One encrypted file. `holds` says in the user's words what would be lost with it."""

    name: str
    holds: str
    format: Format[Record]

    @property
    def path(self) -> Path:
        return data_folder() / f"{self.name}.vault"

    def read(self) -> Record:
        """An empty record if nothing is stored."""
        try:
            token = self.path.read_bytes()
        except FileNotFoundError:
            return self.format.record()
        remedy = f"Restore it from a backup, or delete it to go on without {self.holds}."
        try:
            return self.format.decode(_cipher().decrypt(token), self.path, remedy)
        except InvalidToken as error:
            raise DamagedError(f"{self.path} is damaged, or has another key. {remedy}") from error

    @contextlib.contextmanager
    def editing(self) -> Iterator[Record]:
        """Other processes wait meanwhile. Nothing is stored if the block raises."""
        with locked():
            record = self.read()
            yield record
            write_privately(self.path, _cipher().encrypt(self.format.encode(record)))

    def stamp(self) -> tuple[int, int]:
        """Changes whenever the document does."""
        try:
            found = self.path.stat()
        except FileNotFoundError:
            return 0, 0
        return found.st_ino, found.st_mtime_ns


def erase(force: bool = False) -> str | None:
    """Erases the documents and their key, so that copies of them, as in backups, can't be read.

    If the key store keeps the key, this raises, and can be run again. With `force`, or where the key's entry is not
    known, it gives a sentence about what may be left.
    """
    from voiceveil.platform import key_store

    left, where = None, f"Remove it with your system's password manager, where it is under {key_store.SERVICE!r}."
    with locked():
        try:
            place = _read_key_file()
        except UserError:
            place = None
            left = f"{_key_path()} could not be read, so the key may still be in the system's key store. {where}"
        for path in (*data_folder().glob("*.vault"), *data_folder().glob(".*.part")):
            path.unlink()
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(receipts_folder())
        try:
            if place and place.entry:
                key_store.forget(place.entry)
        except key_store.LockedError as error:
            if not force:
                raise UserError(
                    "The files are erased, but the system's key store kept their key, so copies of them can still be "
                    "read. Unlock it, and run `voiceveil data erase` again."
                ) from error
            left = f"The key is still in the system's key store, so copies of the files can still be read. {where}"
        _key_path().unlink(missing_ok=True)
        _stored_key.cache_clear()
    return left

"""The user's personal data: named JSON documents, encrypted under one key, each written whole or not at all."""

import contextlib
import functools
import json
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import platformdirs
from cryptography.fernet import Fernet, InvalidToken

from voiceveil.app.store.atomic import atomically
from voiceveil.errors import UserError

VERSION = 1
Document = dict[str, Any]
_START_AGAIN = "or start again with `voiceveil data erase`"


def data_folder() -> Path:
    return platformdirs.user_data_path("voiceveil", appauthor=False)


def _key_path() -> Path:
    return data_folder() / "key.json"


def locked() -> filelock.BaseFileLock:
    data_folder().mkdir(0o700, parents=True, exist_ok=True)
    return filelock.FileLock(data_folder() / "lock", is_singleton=True)


def write_privately(path: Path, content: bytes) -> None:
    with atomically(path, overwrite=True, mode=0o600) as partial:
        partial.write_bytes(content)


def parse(content: bytes, path: Path) -> Document:
    try:
        document: Document = json.loads(content)
        version = document.pop("version")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged. Restore it from a backup, {_START_AGAIN}.") from error
    if version != VERSION:
        raise UserError(f"{path} has version {version}, and this voiceveil reads {VERSION}. Upgrade voiceveil.")
    return document


def _make_key() -> None:
    from voiceveil.platform import key_store  # slow to import, and most commands need no key

    if any(data_folder().glob("*.vault")):
        raise UserError(f"The key {_key_path()} is missing. Restore it from a backup, {_START_AGAIN}.")
    key, entry = Fernet.generate_key().decode(), f"data-{secrets.token_hex(8)}"
    # The file says where the key is, so that a store which is out of reach today never leads to a second key.
    place = {"entry": entry} if key_store.keep(entry, key) else {"key": key}
    write_privately(_key_path(), json.dumps({"version": VERSION, **place}).encode())


@functools.cache
def _stored_key(entry: str) -> str:
    from voiceveil.platform import key_store

    if key := key_store.fetch(entry):
        return key
    raise UserError(
        f"The key to your data is in the system's key store, which does not give it out. Unlock it in your desktop "
        f"session, {_START_AGAIN}."
    )


def _cipher() -> Fernet:
    if not _key_path().exists():
        with locked():
            if not _key_path().exists():
                _make_key()
    place = parse(_key_path().read_bytes(), _key_path())
    return Fernet(place.get("key") or _stored_key(place["entry"]))


def key_place() -> str | None:
    if not _key_path().exists():
        return None
    in_file = "key" in parse(_key_path().read_bytes(), _key_path())
    return f"{_key_path()}, which only you can read" if in_file else "the system's key store"


def read(name: str) -> Document:
    path = data_folder() / f"{name}.vault"
    if not path.exists():
        return {}
    try:
        return parse(_cipher().decrypt(path.read_bytes()), path)
    except InvalidToken as error:
        raise UserError(f"{path} is damaged, or has another key. Restore it from a backup, {_START_AGAIN}.") from error


def stamp(name: str) -> tuple[int, int]:
    """Changes whenever the document does."""
    try:
        found = (data_folder() / f"{name}.vault").stat()
    except FileNotFoundError:
        return 0, 0
    return found.st_ino, found.st_mtime_ns


@contextlib.contextmanager
def editing(name: str) -> Iterator[Document]:
    """Other processes wait meanwhile. Nothing is stored if the block raises."""
    with locked():
        document = read(name)
        yield document
        content = json.dumps({"version": VERSION, **document}).encode()
        write_privately(data_folder() / f"{name}.vault", _cipher().encrypt(content))


def erase() -> None:
    """The key goes too, so that copies of the documents, as in backups, can't be read without a copy of it."""
    from voiceveil.platform import key_store

    with locked():
        for path in (*data_folder().glob("*.vault"), *data_folder().glob(".*.part")):
            path.unlink()
        with contextlib.suppress(OSError, ValueError, KeyError):
            key_store.forget(parse(_key_path().read_bytes(), _key_path())["entry"])
        _key_path().unlink(missing_ok=True)

"""The pairing code that the receiver shows. It lies in the runtime folder, where the window finds it too."""

import secrets
import time
from dataclasses import dataclass, replace
from pathlib import Path

import filelock
import msgspec

from voiceveil.app.store.folders import runtime_folder
from voiceveil.app.store.vault import write_privately
from voiceveil.errors import UserError
from voiceveil.link.wire import LinkError

DIGITS, TRIES, LIFETIME_S = 6, 3, 300


def receiver_lock() -> filelock.BaseFileLock:
    return filelock.FileLock(runtime_folder() / "receiver.lock")


def receiver_runs() -> bool:
    try:
        with receiver_lock().acquire(blocking=False):
            return False
    except filelock.Timeout:
        return True


@dataclass(frozen=True)
class _Offer:
    """With no `tries` left, there is no code."""

    code: str = ""
    made: float = 0
    tries: int = 0


def _path() -> Path:
    return runtime_folder() / "pairing-code.json"


def _lock() -> filelock.BaseFileLock:
    return filelock.FileLock(_path().with_suffix(".lock"))


def _valid_offer() -> _Offer | None:
    offer = msgspec.json.decode(_path().read_bytes(), type=_Offer) if _path().exists() else _Offer()
    return offer if offer.tries and 0 <= time.time() - offer.made < LIFETIME_S else None


def new_code() -> str:
    offer = _Offer(f"{secrets.randbelow(10**DIGITS):0{DIGITS}}", time.time(), TRIES)
    with _lock():
        write_privately(_path(), msgspec.json.encode(offer))
    return offer.code


def current_code() -> str | None:
    offer = _valid_offer()
    return offer.code if offer else None


def end_code() -> None:
    with _lock():
        write_privately(_path(), b"{}")


def spend_try() -> str:
    with _lock():
        if not (offer := _valid_offer()):
            raise LinkError(
                f"The code is dead, after {TRIES} tries or {LIFETIME_S // 60} minutes. "
                "Run `voiceveil link code` on the receiver for a new one."
            )
        write_privately(_path(), msgspec.json.encode(replace(offer, tries=offer.tries - 1)))
    return offer.code


def as_typed(text: str) -> str:
    """A slip of the finger should not cost a try."""
    code = "".join(each for each in text if each not in " -\t")
    if not (len(code) == DIGITS and code.isascii() and code.isdigit()):
        raise UserError(f"The code is {text!r}. Type the {DIGITS} digits that `voiceveil link serve` shows.")
    return code

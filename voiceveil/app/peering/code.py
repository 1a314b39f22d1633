"""The pairing code that the receiver shows. It lies in the runtime folder, where the window finds it too."""

import contextlib
import json
import secrets
import time
from collections.abc import Iterator
from typing import Any

import filelock

from voiceveil.app.control.client import runtime_folder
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


@contextlib.contextmanager
def _stored() -> Iterator[dict[str, Any]]:
    path = runtime_folder() / "pairing-code.json"
    with filelock.FileLock(runtime_folder() / "pairing-code.lock"):
        before = path.read_bytes() if path.exists() else b"{}"
        state = json.loads(before)
        if not (state.get("tries") and 0 <= time.time() - state["made"] < LIFETIME_S):
            state = {}
        yield state
        if (after := json.dumps(state).encode()) != before:
            write_privately(path, after)


def new_code() -> str:
    code = f"{secrets.randbelow(10**DIGITS):0{DIGITS}}"
    with _stored() as state:
        state.update(code=code, made=time.time(), tries=TRIES)
    return code


def current_code() -> str | None:
    with _stored() as state:
        return state.get("code")


def end_code() -> None:
    with _stored() as state:
        state.clear()


def spend_try() -> str:
    with _stored() as state:
        if not state:
            raise LinkError(
                f"The code is dead, after {TRIES} tries or {LIFETIME_S // 60} minutes. "
                "Run `voiceveil link code` on the receiver for a new one."
            )
        state["tries"] -= 1
        return str(state["code"])


def as_typed(text: str) -> str:
    """A slip of the finger should not cost a try."""
    code = "".join(each for each in text if each not in " -\t")
    if not (len(code) == DIGITS and code.isascii() and code.isdigit()):
        raise UserError(f"The code is {text!r}. Type the {DIGITS} digits that `voiceveil link serve` shows.")
    return code

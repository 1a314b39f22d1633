"""The text of `voiceveil doctor --report`. It holds no audio, text or names, so it can be posted as it is."""

import contextlib
import dataclasses
import enum
import importlib.metadata
import os
import platform
import re
from collections.abc import Iterator, Mapping

from voiceveil.app import log
from voiceveil.app.audio.audience import current_status
from voiceveil.app.doctor import Finding
from voiceveil.app.store.settings import load_settings
from voiceveil.errors import UserError

# The texts of the other checks name devices, apps, voices or folders.
_NAMELESS_TOPICS = ("models", "speed", "sound system", "guard")


def _without_names(fields: Mapping[str, object]) -> str:
    """Numbers and fixed choices stay. Of a list only the length is shown, and of a text whether there is one."""

    def shown(value: object) -> object:
        if isinstance(value, enum.Enum):
            return value.name.lower()
        if isinstance(value, tuple):
            return len(value)
        if isinstance(value, str):
            return "set" if value else "empty"
        return value

    return ", ".join(f"{name} {shown(value)}" for name, value in fields.items())


def _versions() -> Iterator[str]:
    needed = (re.split(r"[^\w-]", line)[0] for line in importlib.metadata.requires("voiceveil") or ())
    for name in dict.fromkeys(["voiceveil", *needed]):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # an extra that is not installed
            yield f"{name} {importlib.metadata.version(name)}"


def report_lines(findings: list[Finding]) -> Iterator[str]:
    yield f"System: {platform.system()} {platform.release()} on {platform.machine()}, with {os.cpu_count()} cores"
    yield f"Versions: Python {platform.python_version()}, {', '.join(_versions())}"
    with contextlib.suppress(UserError, OSError):  # the check of the settings says so
        yield f"Settings: {_without_names(dataclasses.asdict(load_settings()))}"
    with contextlib.suppress(UserError, OSError):
        yield f"Status: {_without_names(dataclasses.asdict(current_status()))}"
    for finding in findings:
        if finding.error:
            yield f"FAIL  {finding.topic}: {finding.error.__name__}"
        else:
            yield f"ok    {finding.topic}" + (f": {finding.text}" if finding.topic in _NAMELESS_TOPICS else "")
    yield "Log:"
    yield from log.recent_lines() or ["empty"]

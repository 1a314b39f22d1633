"""The log. It holds no audio, text or names, so that it can go into a bug report as it is."""

import enum
import logging
import numbers
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from voiceveil.app.store.folders import runtime_folder

_LARGEST_FILE_BYTES = 100_000
_logger = logging.getLogger("voiceveil")
_logger.addHandler(logging.NullHandler())
_logger.propagate = False


def _without_text(argument: object) -> object:
    if isinstance(argument, enum.Enum):
        return argument.name.lower()
    if isinstance(argument, type):
        return argument.__name__
    if isinstance(argument, BaseException):
        return type(argument).__name__
    return argument if isinstance(argument, numbers.Real | None) else "<withheld>"


class _WithholdingFormatter(logging.Formatter):
    """Of a message's arguments, only numbers, enums and the names of classes are shown.

    An exception's message and a traceback's folders may hold names, so those are left out too.
    """

    def format(self, record: logging.LogRecord) -> str:
        arguments: Any = record.args if isinstance(record.args, tuple) else (record.args,)
        text = str(record.msg) % tuple(map(_without_text, arguments)) if record.args else str(record.msg)
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
            text += f": {type(error).__name__} at {places}"
        return f"{self.formatTime(record)} {record.levelname} {record.name}: {text}"


def _path() -> Path:
    return runtime_folder() / "log.txt"


def _add(handler: logging.Handler, name: str) -> None:
    if all(each.name != name for each in _logger.handlers):
        handler.name = name
        handler.setFormatter(_WithholdingFormatter())
        _logger.addHandler(handler)


def be_verbose() -> None:
    """Logs each step and not only trouble, and shows it on stderr."""
    _logger.setLevel(logging.DEBUG)
    _add(logging.StreamHandler(), "stderr")


def keep_in_file() -> None:
    """For the processes that run for long. The file appears with its first line, and is gone at logout."""
    _add(
        RotatingFileHandler(_path(), maxBytes=_LARGEST_FILE_BYTES, backupCount=1, encoding="utf-8", delay=True), "file"
    )


def recent_lines(count: int = 50) -> list[str]:
    files = [path for path in (_path().with_suffix(".txt.1"), _path()) if path.exists()]
    return [line for path in files for line in path.read_text("utf-8", "replace").splitlines()][-count:]

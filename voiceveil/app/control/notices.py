"""Tells the user of a change, on the terminal and on the desktop."""

import contextlib
import sys

from voiceveil.platform import desktop


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal is gone
        print(text, file=sys.stderr, flush=True)


def notify(text: str, urgent: bool = False) -> None:
    say(text)
    desktop.notify(text, urgent)

"""Desktop notifications."""

import html
import shutil
import subprocess
import threading


def can_notify() -> bool:
    return shutil.which("notify-send") is not None


def notify(text: str, urgent: bool) -> None:
    """Returns at once. A notification's body is markup, and the text may hold an app's name."""
    if can_notify():
        body = html.escape(text, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "-a", "voiceveil", "-u", "critical" if urgent else "normal", "--", "voiceveil", body]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        threading.Thread(target=process.wait, daemon=True).start()

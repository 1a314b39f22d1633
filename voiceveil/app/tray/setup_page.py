"""Starting at login, the launcher entry, and advice on apps and the mute key."""

import shlex
import subprocess
import sys

from PyQt6.QtWidgets import QCheckBox, QLineEdit, QVBoxLayout, QWidget

from voiceveil.app.control.client import COMMAND
from voiceveil.app.tray import widgets
from voiceveil.app.tray.backend import Backend
from voiceveil.platform import autostart

APP_ADVICE = {
    "darwin": "Install the free loopback driver BlackHole 2ch. Then choose the microphone “BlackHole 2ch” in your "
    "calling app. Use headphones, or the other side will hear their own words come back.",
    "win32": "Install the free loopback driver VB-Cable. Then choose the microphone “CABLE Output” in your calling "
    "app. Use headphones, or the other side will hear their own words come back.",
}.get(sys.platform, "In your calling app, choose the microphone “voiceveil”. An app set to “Default” uses it already.")
_ICON = widgets.ICONS / "protecting.svg"


def add_launcher(on: bool) -> None:
    autostart.set_launcher(on, COMMAND, _ICON)


class SetupPage(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self.at_login, self.launcher = QCheckBox("Start at &login"), QCheckBox("Show in the &applications menu")
        self.at_login.clicked.connect(lambda on: backend.submit(lambda: autostart.set_autostart(on, COMMAND, _ICON)))
        self.launcher.clicked.connect(lambda on: backend.submit(lambda: add_launcher(on)))
        toggle = QLineEdit((subprocess.list2cmdline if sys.platform == "win32" else shlex.join)([*COMMAND, "toggle"]))
        toggle.setReadOnly(True)
        toggle.setAccessibleName("The command that mutes and unmutes")
        toggle.setCursorPosition(0)
        rows = QVBoxLayout(self)
        rows.addWidget(widgets.label("In your calls", bold=True))
        rows.addWidget(widgets.label(APP_ADVICE))
        rows.addSpacing(12)
        rows.addWidget(widgets.label("A key that mutes", bold=True))
        rows.addWidget(widgets.label("In your system's keyboard settings, add a custom shortcut with this command:"))
        rows.addWidget(toggle)
        rows.addSpacing(12)
        rows.addWidget(widgets.label("Starting", bold=True))
        rows.addWidget(self.at_login)
        if sys.platform == "linux":
            rows.addWidget(self.launcher)
        rows.addStretch()

    def showEvent(self, event: object) -> None:
        self.at_login.setChecked(autostart.is_on())
        self.launcher.setChecked(autostart.launcher_path().exists())

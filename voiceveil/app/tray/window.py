"""The main window, and the guide that comes before it on the first run."""

import sys

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PyQt6.QtWidgets import QHBoxLayout, QSystemTrayIcon, QTabWidget, QVBoxLayout, QWidget, QWizard, QWizardPage

from voiceveil.app.store.settings import save_settings
from voiceveil.app.tray import widgets
from voiceveil.app.tray.actions import Actions
from voiceveil.app.tray.backend import Backend
from voiceveil.app.tray.controls import Headline, LevelChoice, SoundPath
from voiceveil.app.tray.data_page import DataPage
from voiceveil.app.tray.hear_yourself import HearYourself
from voiceveil.app.tray.link_page import LinkPage
from voiceveil.app.tray.recordings_page import RecordingsPage
from voiceveil.app.tray.room_page import RoomPage
from voiceveil.app.tray.setup_page import APP_ADVICE, SetupPage, add_launcher
from voiceveil.app.tray.voice_page import VoicePage
from voiceveil.app.tray.words_page import WordsPage

_LIMITS = (
    "voiceveil hides the sound of your voice. It does not hide what you say, how you pace it, or the account that you "
    "call from. It understands English, and gets some words wrong."
)


class Window(QWidget):
    closed = pyqtSignal()

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self.setWindowTitle("voiceveil")
        self.controls = Actions(backend, self)
        self.headline, self.levels, self.path = (
            Headline(backend),
            LevelChoice(backend, self.controls),
            SoundPath(backend),
        )
        self.hear, self.room, self.setup = HearYourself(backend), RoomPage(backend), SetupPage(backend)
        self.words, protection = WordsPage(backend, self.controls), QWidget()
        rows = QVBoxLayout(protection)
        rows.addWidget(self.levels)
        rows.addWidget(self.path)
        rows.addStretch()
        self.recordings = RecordingsPage(backend)
        self.controls.quit_warning = self.recordings.quit_warning
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Pages")
        self.link, self.voice, self.data = LinkPage(backend), VoicePage(backend, self.controls), DataPage(backend)
        pages = {"Pr&otection": protection, "&Hear yourself": self.hear, "Words": self.words}
        pages |= {"Recordings": self.recordings, "Room": self.room}
        pages |= {"Link": self.link, "My voice": self.voice, "My data": self.data, "&Set-up": self.setup}
        for title, page in pages.items():
            self.tabs.addTab(page, title)
        footer, rows = QHBoxLayout(), QVBoxLayout(self)
        footer.addWidget(widgets.label("Closing this window does not stop the filter.", scale=0.9), 1)
        footer.addWidget(widgets.button("&Quit…", self.controls.quit))
        rows.addWidget(self.headline)
        rows.addWidget(self.tabs, 1)
        rows.addLayout(footer)
        self.resize(720, 600)
        QShortcut(QKeySequence("Ctrl+M"), self).activated.connect(self.controls.toggle)
        QShortcut(QKeySequence("Ctrl+W"), self).activated.connect(self.close)
        backend.failed.connect(lambda text: widgets.ask(self, text, {}))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        # Without a tray, closing the window ends the app.
        if event and not QSystemTrayIcon.isSystemTrayAvailable() and (warning := self.recordings.quit_warning()):
            event.ignore()
            widgets.ask(self, warning, {"&Close anyway": self.closed.emit})
        else:
            self.closed.emit()


class FirstRun(QWizard):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self.setWindowTitle("Welcome to voiceveil")
        self.setWizardStyle(QWizard.WizardStyle.ClassicStyle)
        self.path, self.hear = SoundPath(backend), HearYourself(backend)
        pick = widgets.label("Speak, and both bars should move." if sys.platform == "linux" else APP_ADVICE)
        pages: dict[str, list[QWidget]] = {
            "Pick your microphone": [Headline(backend), pick, self.path],
            "Say a sentence": [self.hear],
            "Use it in your calls": [widgets.label(APP_ADVICE, bold=True), widgets.label(_LIMITS)],
        }
        for title, children in pages.items():
            page = QWizardPage()
            page.setTitle(title)
            rows = QVBoxLayout(page)
            rows.setSpacing(14)
            for widget in children:
                rows.addWidget(widget)
            self.addPage(page)
        self.resize(500, 440)
        self.accepted.connect(lambda: backend.submit(_finish_first_run))


def _finish_first_run() -> None:
    save_settings(welcomed=True)
    if sys.platform == "linux":
        add_launcher(True)

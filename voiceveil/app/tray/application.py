"""Puts the icon and the windows together, once for each user."""

import signal
import sys

from PyQt6.QtCore import QEvent, QObject
from PyQt6.QtNetwork import QLocalServer, QLocalSocket
from PyQt6.QtWidgets import QApplication, QSystemTrayIcon, QWidget

from voiceveil.app.control import client
from voiceveil.app.store.settings import load_settings
from voiceveil.app.tray import widgets
from voiceveil.app.tray.backend import Backend
from voiceveil.app.tray.icon import TrayIcon
from voiceveil.app.tray.window import FirstRun, Window
from voiceveil.errors import UserError


class Application(QObject):
    def __init__(self) -> None:
        super().__init__()
        self.backend = Backend()
        self.window = Window(self.backend)
        self.icon = TrayIcon(self.backend, self.window.controls, self.bring_up)
        self.guide: FirstRun | None = None
        self.window.installEventFilter(self)
        self.window.closed.connect(self._leave_if_unreachable)
        try:
            welcomed = load_settings().welcomed
        except UserError:  # the service refuses that file too, and the window shows why
            welcomed = True
            self.bring_up()
        if not welcomed:
            self.guide = FirstRun(self.backend)
            self.guide.installEventFilter(self)
            self.guide.finished.connect(self._leave_guide)
        self.icon.show()
        if self.guide or not QSystemTrayIcon.isSystemTrayAvailable():
            self.bring_up()
        self.backend.watch()

    def bring_up(self) -> None:
        front: QWidget = self.guide or self.window
        front.showNormal()
        front.raise_()
        front.activateWindow()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self.backend.metering = event.type() == QEvent.Type.Show
        return False

    def _leave_guide(self) -> None:
        if self.guide:
            self.guide.deleteLater()
        self.guide = None
        self.bring_up()

    @staticmethod
    def _leave_if_unreachable() -> None:
        if not QSystemTrayIcon.isSystemTrayAvailable():
            QApplication.exit()


def run_application() -> None:
    qt = QApplication(sys.argv[:1])
    address = f"{client.address()}.tray"
    first = QLocalSocket()
    first.connectToServer(address)
    if first.waitForConnected(1000):
        return
    server = QLocalServer()
    QLocalServer.removeServer(address)
    server.listen(address)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    qt.setApplicationName("voiceveil")
    qt.setDesktopFileName("voiceveil")
    qt.setWindowIcon(widgets.icon("protecting"))
    qt.setQuitOnLastWindowClosed(False)
    application = Application()

    def second_launch() -> None:
        if connection := server.nextPendingConnection():
            connection.deleteLater()
        application.backend.start_service()
        application.bring_up()

    server.newConnection.connect(second_launch)
    application.backend.start_service()
    qt.exec()
    application.window.link.stop_receiving()
    application.window.close()
    application.backend.close()

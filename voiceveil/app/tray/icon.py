"""The tray icon and its menu."""

import html
from collections.abc import Callable

from PyQt6.QtGui import QAction, QActionGroup
from PyQt6.QtWidgets import QMenu, QSystemTrayIcon

from voiceveil.app.control import requests
from voiceveil.app.control.status import Status
from voiceveil.app.tray import widgets
from voiceveil.app.tray.actions import Actions
from voiceveil.app.tray.backend import Backend, microphones
from voiceveil.levels import Level
from voiceveil.platform import desktop
from voiceveil.platform.ports import Device
from voiceveil.voices import RANDOM, VOICES


class TrayIcon(QSystemTrayIcon):
    def __init__(self, backend: Backend, actions: Actions, show_window: Callable[[], None]) -> None:
        super().__init__(widgets.icon("trouble"))
        self._backend, self._actions, self._show_window = backend, actions, show_window
        self._shown: Status | None = None
        self.menu = QMenu()
        self._heading = self._add(self.menu, "", show_window)
        self.menu.addSeparator()
        texts = {level.value: widgets.level_text(level) for level in Level}
        self._levels = self._choices(self.menu, texts, lambda name: actions.set_level(Level(name)))
        self.menu.addSeparator()
        voices, self._microphones = QMenu("&Voice", self.menu), QMenu("&Microphone", self.menu)
        self._voices = self._choices(voices, {name: name.capitalize() for name in (*VOICES, RANDOM)}, self._set_voice)
        for submenu in (voices, self._microphones):
            self.menu.addMenu(submenu)
        self.menu.addSeparator()
        self._add(self.menu, "&Open the window", show_window)
        self._add(self.menu, "&Quit…", actions.quit)
        self.setContextMenu(self.menu)
        self.menu.aboutToShow.connect(self._refresh)
        self.activated.connect(self._clicked)
        backend.reported.connect(self._show)

    def _set_voice(self, name: str) -> None:
        self._backend.send(requests.SetVoice(name))

    def _set_microphone(self, name: str) -> None:
        self._backend.send(requests.SetMicrophone(name))

    @staticmethod
    def _add(menu: QMenu, text: str, act: Callable[[], object]) -> QAction:
        action = QAction(text, menu)
        action.triggered.connect(lambda: act())
        menu.addAction(action)
        return action

    def _choices(self, menu: QMenu, texts: dict[str, str], choose: Callable[[str], None]) -> QActionGroup:
        group = QActionGroup(menu)
        for value, text in texts.items():
            action = QAction(text.replace("&", "&&").replace("\t", " "), menu)
            action.setCheckable(True)
            action.setData(value)
            group.addAction(action)
        group.triggered.connect(lambda action: choose(action.data()))
        # The tick follows what the service reports, not what was clicked.
        group.triggered.connect(self._tick)
        menu.addActions(group.actions())
        return group

    def _tick(self) -> None:
        status = self._backend.status
        groups = [(self._levels.actions(), status.level), (self._voices.actions(), status.voice)]
        for actions, current in (*groups, (self._microphones.actions(), status.input)):
            for action in actions:
                action.setChecked(action.data() == current)

    def _refresh(self) -> None:
        self._backend.submit(microphones, self._list_microphones)

    def _list_microphones(self, devices: list[Device]) -> None:
        if [action.data() for action in self._microphones.actions()] != [device.name for device in devices]:
            self._microphones.clear()
            self._choices(self._microphones, {d.name: d.description for d in devices}, self._set_microphone)
        self._tick()

    def _clicked(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger:
            if self._backend.status.level:
                self._actions.toggle()
            if widgets.icon_name(self._backend.status) == "trouble":
                self._show_window()

    def _show(self, status: Status) -> None:
        if self._shown and not status.differs_from(self._shown):
            return
        word, sentence = status.wording().headline, status.wording().detail
        self.setIcon(widgets.icon(widgets.icon_name(status)))
        self.setToolTip(f"voiceveil: {word}. {html.escape(status.destination())}".strip(". "))
        self._heading.setText(word)
        self._tick()
        # The service announces its own changes, unless it is dead or has no way to.
        if self._shown and self._shown.level and not status.level and desktop.can_notify():
            desktop.notify(f"{word}. {sentence}", urgent=True)
        elif self._shown and not desktop.can_notify():
            self.showMessage(word, sentence.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}"), self.icon())
        self._shown = status

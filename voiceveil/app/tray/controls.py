"""The parts of the window that show the service's state and change it."""

import functools
import math

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QFormLayout,
    QGridLayout,
    QHBoxLayout,
    QProgressBar,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from voiceveil.app.audio.audience import reroute
from voiceveil.app.control import requests
from voiceveil.app.control.status import State, Status
from voiceveil.app.tray import widgets
from voiceveil.app.tray.actions import Actions
from voiceveil.app.tray.backend import Backend, microphones
from voiceveil.keeps import KEEPS
from voiceveil.levels import Level
from voiceveil.platform.ports import Device
from voiceveil.voices import RANDOM, VOICES

_METER_RANGE_DB = 60


class Headline(QWidget):
    """The state in a word and a sentence, and the apps that get past the filter."""

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self._icon, self.word, self.sentence = widgets.label(), widgets.label(scale=1.6, bold=True), widgets.label()
        self.start = widgets.button("S&tart", backend.start_service)
        self.listeners = QWidget()
        self._names: tuple[str, ...] = ()
        self._grid = grid = QGridLayout(self)
        grid.setHorizontalSpacing(14)
        grid.setVerticalSpacing(2)
        grid.addWidget(self._icon, 0, 0, 2, 1, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(self.word, 0, 1)
        grid.addWidget(self.start, 0, 2)
        grid.addWidget(self.sentence, 1, 1, 1, 2)
        grid.addWidget(self.listeners, 2, 0, 1, 3)
        grid.setColumnStretch(1, 1)
        backend.reported.connect(self._show)
        self._show(backend.status)

    def _show(self, status: Status) -> None:
        wording = status.wording()
        self._icon.setPixmap(widgets.icon(widgets.icon_name(status)).pixmap(52, 52))
        self.word.setText(wording.headline)
        self.sentence.setText(f"{wording.detail} {status.destination()}".strip())
        self.start.setVisible(status.state is State.STOPPED)
        if status.raw_listeners != self._names:
            self._names, old, self.listeners = status.raw_listeners, self.listeners, QWidget()
            rows = QVBoxLayout(self.listeners)
            rows.setContentsMargins(0, 8 * bool(self._names), 0, 0)
            for name in dict.fromkeys(self._names):
                rows.addLayout(self._row(name))
            self._grid.replaceWidget(old, self.listeners)
            old.deleteLater()

    def _row(self, name: str) -> QHBoxLayout:
        backend, row = self._backend, QHBoxLayout()
        move = widgets.button("Move to the filter", lambda: backend.submit(reroute))
        move.setAccessibleName(f"Move {name} to the filter")
        row.addWidget(widgets.label(name, bold=True), 1)
        row.addWidget(move)
        return row


class LevelChoice(QWidget):
    def __init__(self, backend: Backend, actions: Actions) -> None:
        super().__init__()
        self._group, rows = QButtonGroup(self), QVBoxLayout(self)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.setSpacing(2)
        self.buttons = {level: QRadioButton(widgets.level_text(level)) for level in Level}
        for number, level in enumerate(Level):
            detail = widgets.label(f"Hides {level.hides}.\nKeeps {level.keeps}.", scale=0.9)
            detail.setContentsMargins(24, 0, 0, 8)
            self.buttons[level].setAccessibleDescription(detail.text())
            self._group.addButton(self.buttons[level], number)
            rows.addWidget(self.buttons[level])
            rows.addWidget(detail)
        self._group.idClicked.connect(lambda number: actions.set_level(list(Level)[number]))
        backend.reported.connect(self._show)

    def _show(self, status: Status) -> None:
        self.setEnabled(status.level is not None)
        if status.level:
            self.buttons[status.level].setChecked(True)


class KeepChoice(QWidget):
    def __init__(self, backend: Backend, actions: Actions) -> None:
        super().__init__()
        rows = QVBoxLayout(self)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.setSpacing(2)
        self.boxes = {name: QCheckBox(f"At veil, keep {keep.heard}") for name, keep in KEEPS.items()}
        for name, box in self.boxes.items():
            detail = widgets.label(f"The cost: {KEEPS[name].cost}", scale=0.9)
            detail.setContentsMargins(24, 0, 0, 4)
            box.setAccessibleDescription(detail.text())
            box.clicked.connect(functools.partial(actions.set_kept, name))
            rows.addWidget(box)
            rows.addWidget(detail)
        backend.reported.connect(self._show)

    def _show(self, status: Status) -> None:
        self.setEnabled(status.level is not None)
        for name, box in self.boxes.items():
            box.setChecked(name in status.keep)


def choice_of(names: list[str], accessible_name: str) -> QComboBox:
    return widgets.choice({name: name.capitalize() for name in names}, accessible_name)


def _meter(name: str) -> QProgressBar:
    meter = QProgressBar()
    meter.setRange(0, _METER_RANGE_DB)
    meter.setTextVisible(False)
    meter.setFixedHeight(10)
    meter.setAccessibleName(name)
    return meter


class SoundPath(QWidget):
    """The microphone and the voice, with meters of what comes in and what goes out."""

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self.microphone, self.voice = choice_of([], "Microphone"), choice_of([*VOICES, RANDOM], "Voice")
        self.microphone.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.meter_in, self.meter_out = _meter("What the microphone hears"), _meter("What others hear")
        self.delay = widgets.label()
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("&Microphone", self.microphone)
        form.addRow("&Voice", self.voice)
        for text, meter in (("Coming in", self.meter_in), ("Going out", self.meter_out)):
            centred = QVBoxLayout()
            centred.setContentsMargins(0, 4, 0, 0)
            centred.addWidget(meter)
            form.addRow(text, centred)
        form.addRow("Delay", self.delay)
        self.microphone.activated.connect(lambda: backend.send(requests.SetMicrophone(self.microphone.currentData())))
        self.voice.activated.connect(lambda: backend.send(requests.SetVoice(self.voice.currentData())))
        self._shown = Status(State.STOPPED)
        self.startTimer(2000)
        backend.reported.connect(self._show)

    def timerEvent(self, event: object) -> None:
        if self.isVisible() and self._backend.status.level:
            self._backend.submit(microphones, self._list)

    def showEvent(self, event: QShowEvent | None) -> None:
        self.timerEvent(None)

    def _list(self, devices: list[Device]) -> None:
        box = self.microphone
        if [box.itemData(index) for index in range(box.count())] != [device.name for device in devices]:
            box.clear()
            for device in devices:
                box.addItem(device.description, device.name)
            box.setCurrentIndex(box.findData(self._backend.status.input))

    def _show(self, status: Status) -> None:
        self.setEnabled(status.level is not None)
        for meter, peak in ((self.meter_in, status.input_peak), (self.meter_out, status.output_peak)):
            meter.setValue(max(0, min(_METER_RANGE_DB, round(_METER_RANGE_DB + 20 * math.log10(peak + 1e-9)))))
        self.delay.setText(
            f"{status.latency_ms:.0f} ms" if status.latency_ms and status.state is not State.NO_INPUT else ""
        )
        if status.differs_from(self._shown):
            self._shown = status
            self.timerEvent(None)
            self.microphone.setCurrentIndex(self.microphone.findData(status.input))
            if status.voice and self.voice.findData(status.voice) < 0:  # an alias, from the command line
                self.voice.addItem(status.voice, status.voice)
            self.voice.setCurrentIndex(self.voice.findData(status.voice))

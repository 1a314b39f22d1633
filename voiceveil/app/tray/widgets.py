"""The icon of each state, and the plain widgets that the windows share."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QLocale, Qt
from PyQt6.QtGui import QIcon
from PyQt6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QLineEdit, QMessageBox, QPushButton, QWidget

from voiceveil.app.control.status import RESTING, State, Status
from voiceveil.levels import Level
from voiceveil.treatment import Strength

ICONS = Path(__file__).parents[2] / "assets" / "icons"


def icon_name(status: Status) -> str:
    if status.state is State.PROTECTING or (status.state is State.NO_INPUT and status.problem == RESTING):
        return "weak" if status.treatment.strength < Strength.VOICE_HIDDEN else "protecting"
    return "muted" if status.state is State.MUTED else "trouble"


@functools.cache
def icon(name: str) -> QIcon:
    return QIcon(str(ICONS / f"{name}.svg"))


def level_text(level: Level) -> str:
    return f"{level.capitalize()}: {level.heard}"


def language_name(code: str) -> str:
    return QLocale.languageToString(QLocale(code).language())


def label(text: str = "", scale: float = 1, bold: bool = False) -> QLabel:
    """Always plain text: device and app names may hold anything."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(True)
    font = widget.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    widget.setFont(font)
    return widget


def button(text: str, action: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text)
    widget.clicked.connect(lambda: action())
    return widget


def choice(texts: Mapping[Any, str], accessible_name: str) -> QComboBox:
    """`texts` names each value."""
    box = QComboBox()
    box.setAccessibleName(accessible_name)
    for value, text in texts.items():
        box.addItem(text, value)
    return box


def entry(accessible_name: str, example: str) -> QLineEdit:
    field = QLineEdit()
    field.setAccessibleName(accessible_name)
    field.setPlaceholderText(example)
    return field


def row(*children: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    for widget in children:
        layout.addWidget(widget, 1)
    return layout


def ask(parent: QWidget | None, question: str, choices: Mapping[str, Callable[[], object]]) -> None:
    """Returns at once. Enter and Escape both cancel. With no choices it is a plain message."""
    box = QMessageBox(QMessageBox.Icon.Warning, "voiceveil", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for text, action in choices.items():
        box.addButton(button(text, action), QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel if choices else QMessageBox.StandardButton.Ok))
    box.show()

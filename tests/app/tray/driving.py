"""Waits for the window, and answers its questions."""

from PyQt6.QtWidgets import QMessageBox

WAIT = {"timeout": 30_000}


def shows(qtbot, app, word):
    qtbot.waitUntil(lambda: app.window.headline.word.text() == word, **WAIT)


def question(qtbot, app):
    def boxes():
        return [box for box in app.window.findChildren(QMessageBox) if box.isVisible()]

    qtbot.waitUntil(lambda: bool(boxes()), **WAIT)
    return boxes()[0]


def answer(box, text):
    next(button for button in box.buttons() if text in button.text().replace("&", "")).click()

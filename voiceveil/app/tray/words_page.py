"""What was spoken on the user's behalf at `words`, and that level's choices."""

from typing import Any

from PyQt6.QtWidgets import QCheckBox, QFormLayout, QPlainTextEdit, QVBoxLayout, QWidget

from voiceveil.app.control import client
from voiceveil.app.control.status import Status
from voiceveil.app.store.settings import Settings, load_settings
from voiceveil.app.tray import widgets
from voiceveil.app.tray.actions import Actions
from voiceveil.app.tray.backend import Backend, change_settings
from voiceveil.app.tray.downloads import with_models
from voiceveil.words.catalog import READERS


class WordsPage(QWidget):
    def __init__(self, backend: Backend, actions: Actions) -> None:
        super().__init__()
        self._backend, self._actions = backend, actions
        self.spoken = QPlainTextEdit()
        self.spoken.setReadOnly(True)
        self.spoken.setAccessibleName("Spoken on your behalf")
        self.spoken.setPlaceholderText("At the level Words, what others hear appears here.")
        self.language = widgets.choice({code: widgets.language_name(code) for code in READERS}, "Language")
        self.redact = QCheckBox("At Words, replace &names, places, long numbers and addresses")
        self.replacement = widgets.choice(
            {"tone": "A tone", "stand-in": "A stand-in, such as “someone”"}, "Replacement"
        )
        rows, form = QVBoxLayout(self), QFormLayout()
        rows.addWidget(widgets.label("Spoken on your behalf in the last two minutes. None of it is stored."))
        rows.addWidget(self.spoken, 1)
        rows.addLayout(form)
        form.addRow("&Language", self.language)
        form.addRow(self.redact)
        form.addRow("Replace &with", self.replacement)
        rows.addWidget(widgets.label("Some names slip through, and the context may still give them away.", scale=0.9))
        self.language.activated.connect(lambda: self._change(language=self.language.currentData()))
        self.redact.clicked.connect(self._set_redaction)
        backend.reported.connect(self._show_status)
        self.replacement.activated.connect(lambda: self._change(redact_with=self.replacement.currentData()))
        self.startTimer(400)

    def showEvent(self, event: object) -> None:
        self._backend.submit(load_settings, self._show_settings)

    def hideEvent(self, event: object) -> None:
        self.spoken.clear()

    def timerEvent(self, event: object) -> None:
        if self.isVisible():
            self._backend.submit(client.spoken_lately, self._show)

    def _show_settings(self, settings: Settings) -> None:
        self.language.setCurrentIndex(self.language.findData(settings.language))
        self.redact.setChecked(settings.redact)
        self._show_status(self._backend.status)
        self.replacement.setCurrentIndex(self.replacement.findData(settings.redact_with))

    def _show_status(self, status: Status) -> None:
        """A running filter may redact for this run alone."""
        if status.level:
            self.redact.setChecked(status.treatment.redact)

    def _set_redaction(self, on: bool) -> None:
        if not self._backend.status.level:
            self._change(redact=on)
        elif on:
            with_models(self._backend, self, {"redact": True}, lambda: self._actions.set_redaction(True))
        else:
            self._actions.set_redaction(False)

    def _show(self, sentences: list[str]) -> None:
        text = "\n".join(sentences) if self.isVisible() else ""
        if text != self.spoken.toPlainText():
            self.spoken.setPlainText(text)
            if bar := self.spoken.verticalScrollBar():
                bar.setValue(bar.maximum())

    def _change(self, **changes: Any) -> None:
        """The controls show what is stored, so they go back until the change has really been made."""
        self.showEvent(None)

        def store() -> None:
            self._backend.submit(lambda: change_settings(**changes), self.showEvent)

        with_models(self._backend, self, changes, store)

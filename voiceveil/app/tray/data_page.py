"""All that is stored, each consent, and what went to whom."""

from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QPlainTextEdit, QVBoxLayout, QWidget

from voiceveil.app.data import erasure, inventory
from voiceveil.app.tray import widgets
from voiceveil.app.tray.backend import Backend


class DataPage(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self.text = backend, QPlainTextEdit()
        self.text.setReadOnly(True)
        self.text.setAccessibleName("Your data")
        self.export, self.erase = (
            widgets.button("E&xport…", self._export),
            widgets.button("&Erase…", self._ask_to_erase),
        )
        rows = QVBoxLayout(self)
        rows.addWidget(self.text, 1)
        rows.addLayout(widgets.row(self.export, self.erase))

    def showEvent(self, event: object) -> None:
        self._backend.submit(inventory.describe, self.text.setPlainText)

    def _export(self) -> None:
        if name := QFileDialog.getSaveFileName(self, "Export, without encryption", "voiceveil-data.json")[0]:
            self._backend.submit(lambda: inventory.export(Path(name), overwrite=True).check_whole())

    def _ask_to_erase(self) -> None:
        question = f"{erasure.QUESTION} Paired devices are asked to erase too."
        widgets.ask(self, question, {"&Erase": lambda: self._backend.submit(erasure.ask_peers, self._erase_here)})

    def _erase_here(self, answers: erasure.PeerAnswers) -> None:
        def report(outcome: str) -> None:
            self.showEvent(None)
            widgets.ask(self, "\n\n".join([*answers.lines, outcome]), {})

        def erase() -> None:
            self._backend.submit(erasure.erase_here, report)

        if answers.worth_asking_again:
            widgets.ask(self, "\n\n".join([*answers.lines, erasure.UNREACHED_QUESTION]), {"&Erase": erase})
        else:
            erase()

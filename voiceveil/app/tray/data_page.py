"""All that is stored, each consent, and what went to whom."""

from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QPlainTextEdit, QVBoxLayout, QWidget

from voiceveil.app.data import erasure, inventory
from voiceveil.app.tray import look
from voiceveil.app.tray.remote import Remote


class DataPage(QWidget):
    def __init__(self, line: Remote) -> None:
        super().__init__()
        self._line, self.text = line, QPlainTextEdit()
        self.text.setReadOnly(True)
        self.text.setAccessibleName("Your data")
        self.export, self.erase = look.button("E&xport…", self._export), look.button("&Erase…", self._ask_to_erase)
        rows = QVBoxLayout(self)
        rows.addWidget(self.text, 1)
        rows.addLayout(look.row(self.export, self.erase))

    def showEvent(self, event: object) -> None:
        self._line.do(inventory.describe, self.text.setPlainText)

    def _export(self) -> None:
        if name := QFileDialog.getSaveFileName(self, "Export, without encryption", "voiceveil-data.json")[0]:
            self._line.do(lambda: inventory.export(Path(name), overwrite=True).check_whole())

    def _ask_to_erase(self) -> None:
        question = f"{erasure.QUESTION} Paired devices are asked to erase too."
        look.ask(self, question, {"&Erase": lambda: self._line.do(erasure.ask_peers, self._erase_here)})

    def _erase_here(self, answers: erasure.PeerAnswers) -> None:
        def report(outcome: str) -> None:
            self.showEvent(None)
            look.ask(self, "\n\n".join([*answers.lines, outcome]), {})

        def erase() -> None:
            self._line.do(erasure.erase_here, report)

        if answers.worth_asking_again:
            look.ask(self, "\n\n".join([*answers.lines, erasure.UNREACHED_QUESTION]), {"&Erase": erase})
        else:
            erase()

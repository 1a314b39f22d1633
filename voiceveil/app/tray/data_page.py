"""All that is stored, each consent, and what went to whom."""

from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QPlainTextEdit, QVBoxLayout, QWidget

from voiceveil.app.data import inventory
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
            self._line.do(lambda: inventory.export(Path(name), overwrite=True))

    def _ask_to_erase(self) -> None:
        def erased(report: list[str]) -> None:
            self.showEvent(None)
            look.ask(self, "\n\n".join(report), {})

        question = f"{inventory.ERASE_QUESTION} Paired devices are asked to erase too."
        look.ask(self, question, {"&Erase": lambda: self._line.do(inventory.erase, erased)})

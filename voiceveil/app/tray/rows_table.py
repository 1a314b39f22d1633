"""The rows of a recording under review, as a table in which each cell can be corrected."""

from dataclasses import replace
from typing import Any

from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt, pyqtSignal

from voiceveil.app.files.review import Review
from voiceveil.app.files.rows import Action, Row, in_order, speaker_key
from voiceveil.app.files.sheet import parse_action, parse_time
from voiceveil.app.tray.waveform import speaker_colour
from voiceveil.errors import UserError

COLUMNS = ("start", "end", "speaker", "action", "label", "text")
_NO_PARENT = QModelIndex()


class RowsTable(QAbstractTableModel):
    refused = pyqtSignal(str)
    corrected = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.review: Review | None = None

    def show_review(self, review: Review | None) -> None:
        self.beginResetModel()
        self.review = review
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _NO_PARENT) -> int:
        return len(self.review.rows) if self.review else 0

    def columnCount(self, parent: QModelIndex = _NO_PARENT) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_heading = role == Qt.ItemDataRole.DisplayRole and orientation is Qt.Orientation.Horizontal
        return COLUMNS[section].capitalize() if is_heading else None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        assert self.review
        row, column = self.review.rows[index.row()], COLUMNS[index.column()]
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.EditRole):
            cells = f"{row.start_s:.2f}", f"{row.end_s:.2f}", row.speaker, str(row.action), row.label, row.text
            return cells[index.column()]
        if role == Qt.ItemDataRole.DecorationRole and column == "speaker":
            return speaker_colour(self.review, row.speaker)
        return None

    def setData(self, index: QModelIndex, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        assert self.review
        if value == self.data(index):
            return False
        try:
            self.correct(index.row(), self._changed(self.review.rows[index.row()], COLUMNS[index.column()], value))
        except UserError as error:
            self.refused.emit(f"That was not changed: {error}.")
            return False
        return True

    def _changed(self, row: Row, column: str, typed: str) -> Row:
        assert self.review
        typed = " ".join(typed.split())
        changes: dict[str, Any] = {column: typed}
        if column in ("start", "end"):
            changes = {f"{column}_s": parse_time(typed, column)}
        elif column == "action":
            changes = {column: parse_action(typed)}
        elif column == "speaker":
            known = {speaker_key(each.speaker): each.speaker for each in self.review.rows}
            changes = {column: known.get(speaker_key(typed), typed)}
        return replace(row, **changes)

    def correct(self, number: int, row: Row) -> None:
        assert self.review
        self.review.correct(number, row)
        self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, len(COLUMNS) - 1))
        self.corrected.emit()

    def add_cut(self, start_s: float, end_s: float) -> int:
        """Gives the new row's number."""
        assert self.review
        self.review.correct(len(self.review.rows), cut := Row(start_s, end_s, action=Action.CUT))
        self.review.rows = in_order(self.review.rows)
        self.show_review(self.review)
        self.corrected.emit()
        return self.review.rows.index(cut)

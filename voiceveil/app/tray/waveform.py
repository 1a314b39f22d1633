"""A recording's waveform, coloured by its speakers and marked with its cuts."""

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PyQt6.QtWidgets import QWidget

from voiceveil.app.files.review import PEAKS_PER_S, Review
from voiceveil.app.files.rows import Action, completed, speakers_of
from voiceveil.app.files.transcript import clock

# Okabe and Ito's colours, which people with any colour vision can tell apart. Their vermilion is kept for cuts.
_SPEAKERS = ("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999933")
_CUT, _SILENT = "#d55e00", "#999999"
_USUAL_S, _SHORTEST_S, _LEAST_DRAG_PX = 30, 2, 4


def speaker_colour(review: Review, speaker: str) -> QColor:
    speakers = speakers_of(review.rows)
    return QColor(_SPEAKERS[speakers.index(speaker) % len(_SPEAKERS)] if speaker in speakers else _SILENT)


class Waveform(QWidget):
    """A click picks a time, and a drag selects a stretch. The wheel moves along, and with Ctrl it zooms."""

    picked = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Waveform, with the turns and cuts of the table below")
        self.setToolTip("Drag to select a stretch. Scroll to move along, and hold Ctrl to zoom.")
        self.setFixedHeight(110)
        self._review: Review | None = None
        self._start_s, self._width_s, self._pressed_x = 0.0, float(_USUAL_S), 0.0
        self.selection: tuple[float, float] | None = None

    def show_review(self, review: Review | None) -> None:
        self._review, self.selection = review, None
        self._move(0, _USUAL_S)

    def select(self, start_s: float, end_s: float) -> None:
        self.selection = start_s, end_s
        is_visible = self._start_s <= start_s and end_s <= self._start_s + self._width_s
        self._move(self._start_s if is_visible else start_s - self._width_s / 4, self._width_s)

    def _move(self, start_s: float, width_s: float) -> None:
        duration_s = max(_SHORTEST_S, self._review.duration_s if self._review else 0)
        self._width_s = min(max(width_s, _SHORTEST_S), duration_s)
        self._start_s = min(max(start_s, 0), duration_s - self._width_s)
        self.update()

    def x_of(self, time_s: float) -> float:
        return (time_s - self._start_s) / self._width_s * self.width()

    def _time_at(self, x: float) -> float:
        return self._start_s + min(max(x / self.width(), 0), 1) * self._width_s

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        self._pressed_x = event.position().x()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if abs(event.position().x() - self._pressed_x) >= _LEAST_DRAG_PX:
            self.select(*sorted(round(self._time_at(x), 2) for x in (self._pressed_x, event.position().x())))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if abs(event.position().x() - self._pressed_x) < _LEAST_DRAG_PX:
            self.picked.emit(self._time_at(self._pressed_x))
        else:
            self.mouseMoveEvent(event)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        notches, at_s = (event.angleDelta().x() + event.angleDelta().y()) / 120, self._time_at(event.position().x())
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._move(at_s - (at_s - self._start_s) * 0.8**notches, self._width_s * 0.8**notches)
        else:
            self._move(self._start_s - notches * self._width_s / 8, self._width_s)

    def _band(self, start_s: float, end_s: float) -> QRectF:
        return QRectF(self.x_of(start_s), 0, self.x_of(end_s) - self.x_of(start_s), self.height())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if self._review and len(self._review.peaks):
                self._paint(painter, self._review)

    def _paint(self, painter: QPainter, review: Review) -> None:
        end_s, middle = self._start_s + self._width_s, self.height() / 2
        rows = completed([row for row in review.rows if row.end_s > self._start_s and row.start_s < end_s])
        colours = {name: speaker_colour(review, name) for name in {row.speaker for row in rows}}
        columns = [QColor(_SILENT)] * self.width()
        for action in (Action.KEEP, Action.SILENCE, Action.CUT):
            for row in (row for row in rows if row.action is action):
                first, last = (min(max(round(self.x_of(at)), 0), self.width()) for at in (row.start_s, row.end_s))
                colour = (
                    colours[row.speaker] if action is Action.KEEP else QColor(_CUT if action is Action.CUT else _SILENT)
                )
                columns[first:last] = [colour] * (last - first)
                if action is not Action.KEEP:
                    painter.fillRect(self._band(row.start_s, row.end_s), QColor(*colour.getRgb()[:3], 50))
        edges = (np.linspace(self._start_s, end_s, self.width() + 1) * PEAKS_PER_S).astype(int)
        peaks = np.maximum.reduceat(review.peaks, edges.clip(0, len(review.peaks) - 1))[:-1]
        for x, height in enumerate(np.sqrt(peaks / (review.peaks.max() + 1e-9)) * (middle - 16)):
            painter.setPen(columns[x])
            painter.drawLine(QLineF(x, middle - height, x, middle + height))
        painter.setPen(self.palette().text().color())
        for row in (row for row in rows if row.action is Action.CUT):
            band = self._band(row.start_s, row.end_s)
            label = painter.fontMetrics().elidedText(row.label, Qt.TextElideMode.ElideRight, round(band.width()))
            painter.drawText(QPointF(band.left() + 1, 13), label)
        for time_s, side in ((self._start_s, Qt.AlignmentFlag.AlignLeft), (end_s, Qt.AlignmentFlag.AlignRight)):
            painter.drawText(self.rect().adjusted(3, 0, -3, 0), side | Qt.AlignmentFlag.AlignBottom, clock(time_s)[:-4])
        if self.selection:
            painter.drawRect(self._band(*self.selection).adjusted(0, 0, 0, -1))

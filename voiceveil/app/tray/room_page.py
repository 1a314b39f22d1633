"""How private the room is, the user's own answers, and the masking sound."""

import threading

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen
from PyQt6.QtWidgets import QCheckBox, QFormLayout, QVBoxLayout, QWidget

from voiceveil.app.control import client
from voiceveil.app.room.advice import remember_answer
from voiceveil.app.room.estimate import HISTORY_S, LOUDNESSES, SILENT_LISTENERS, Estimate
from voiceveil.app.room.masking import play_masking
from voiceveil.app.room.masking_caveat import MASKING_CAVEAT
from voiceveil.app.room.report import RoomReport, live_report
from voiceveil.app.store.settings import RAISED_LEVELS, Settings, load_settings
from voiceveil.app.tray import widgets
from voiceveil.app.tray.backend import Backend, change_settings
from voiceveil.dsp.masking_sound import MaskingSound

_MICROPHONES = {"headset": "A headset", "laptop": "A laptop, at arm's length", "room": "Across the room"}
_RULES = {"notify": "Only tell me"} | {level.value: f"Raise the level to {level}" for level in RAISED_LEVELS}


class PrivacyPlot(QWidget):
    """`secret_ok` over the last minutes. Stretches with other people are shaded."""

    def __init__(self) -> None:
        super().__init__()
        self.history: list[tuple[float, float | None, bool | None]] = []
        self.setMinimumHeight(96)
        self.setAccessibleName("Privacy over the last five minutes")

    def paintEvent(self, event: object) -> None:
        painter, align = QPainter(self), Qt.AlignmentFlag
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        area = QRectF(self.rect()).adjusted(0, 0, 0, -self.fontMetrics().height() - 2)
        painter.fillRect(area, self.palette().base())
        painter.setPen(QPen(self.palette().highlight(), 2.5, cap=Qt.PenCapStyle.RoundCap))
        last, left = None, None
        for age_s, secret_ok, others in self.history:
            x = area.width() * (1 - age_s / HISTORY_S)
            if others and left is not None:
                painter.fillRect(left, 0, round(x) - left, round(area.height()), QColor("#50e89b1c"))
            left = round(x)
            point = None if secret_ok is None else QPointF(x, 3 + (area.height() - 6) * (1 - secret_ok))
            if point:
                painter.drawLine(last or point, point)
            last = point
        painter.setPen(self.palette().placeholderText().color())
        inner, below = area.adjusted(5, 2, -5, -2), QRectF(self.rect())
        for box, place, text in (
            (inner, align.AlignTop, "Private"),
            (inner, align.AlignBottom, "Not private"),
            (below, align.AlignBottom, f"{HISTORY_S // 60} minutes ago"),
            (below, align.AlignBottom | align.AlignHCenter, "Shaded: others are heard"),
            (below, align.AlignBottom | align.AlignRight, "Now"),
        ):
            painter.drawText(box, place, text)


class RoomPage(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self._estimate, self._stop_masking = backend, Estimate(), threading.Event()
        self.sentence, self.figures, self.plot = widgets.label(bold=True), widgets.label(scale=0.9), PrivacyPlot()
        self.microphone = widgets.choice(_MICROPHONES, "Where the microphone is")
        self.rule = widgets.choice(_RULES, "When others are heard")
        self.secret = widgets.choice({False: "No", True: "Yes"}, "Could you tell a secret here?")
        self.loudness = widgets.choice({n: f"In {text}" for n, text in enumerate(LOUDNESSES, 1)}, "How loudly?")
        self.answer = widgets.button("Remem&ber", self._answer)
        self.masking = QCheckBox("Play mas&king sound through the loudspeaker while I speak")
        form, rows = QFormLayout(), QVBoxLayout(self)
        form.addRow("My m&icrophone is", self.microphone)
        form.addRow("&When others are heard", self.rule)
        form.addRow("I could tell a secret here", widgets.row(self.secret, self.loudness, self.answer))
        for widget in (self.sentence, self.figures):
            rows.addWidget(widget)
        rows.addWidget(self.plot, 1)
        rows.addLayout(form)
        rows.addWidget(self.masking)
        rows.addWidget(widgets.label(MASKING_CAVEAT, scale=0.9))
        for box, key in ((self.microphone, "microphone_distance"), (self.rule, "when_others_heard")):
            box.activated.connect(lambda _, box=box, key=key: self._change(key, box.currentData()))
        self.masking.toggled.connect(self._mask)
        self.startTimer(1000)

    def showEvent(self, event: object) -> None:
        self._backend.submit(load_settings, self._show_settings)
        self.timerEvent(None)

    def timerEvent(self, event: object) -> None:
        if self.isVisible():
            self._backend.submit(live_report, self._show)

    def _show_settings(self, settings: Settings) -> None:
        self.microphone.setCurrentIndex(self.microphone.findData(settings.microphone_distance))
        self.rule.setCurrentIndex(self.rule.findData(settings.when_others_heard))

    def _show(self, report: RoomReport | None) -> None:
        now = self._estimate = report.now if report else Estimate()
        self.sentence.setText(now.sentence() if report else "The room is estimated while the filter runs.")
        echo = "" if now.rt60_s is None else f"Sound dies away in {now.rt60_s:.1f} s. "
        noise = "" if now.snr_db is None else f"You are {now.snr_db:.0f} dB over the background. "
        self.figures.setText((report and report.problem) or echo + noise + SILENT_LISTENERS)
        self.answer.setEnabled(now.features is not None)
        self.plot.history = report.history if report else []
        self.plot.update()

    def _change(self, key: str, value: str) -> None:
        self._backend.submit(lambda: change_settings(**{key: value}))

    def _answer(self) -> None:
        answer = self._estimate, self.secret.currentData(), self.loudness.currentData()

        def store() -> None:
            remember_answer(*answer)
            client.reload_if_running()

        self._backend.submit(
            store, lambda _: self.figures.setText("Remembered, with this place's acoustics and no sound.")
        )

    def _mask(self, on: bool) -> None:
        self._stop_masking.set()
        if on:
            self._stop_masking = stop = threading.Event()
            self._backend.submit(
                lambda: play_masking(MaskingSound(), stop), otherwise=lambda: self.masking.setChecked(False)
            )

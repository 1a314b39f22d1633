"""Record a few seconds, and hear and see what others would get."""

import dataclasses
import threading

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QHideEvent, QImage, QPixmap
from PyQt6.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from voiceveil.app.tray import preview, widgets
from voiceveil.app.tray.backend import Backend
from voiceveil.app.tray.controls import choice_of
from voiceveil.dsp.graph import Samples
from voiceveil.levels import DEFAULT_LEVEL, Level
from voiceveil.voices import RANDOM, VOICES

_COLOURS = [
    QColor.fromHsvF(0.68 - 0.55 * n / 255, 0.85 - 0.3 * n / 255, 0.13 + 0.87 * n / 255).rgb() for n in range(256)
]
_INVITATION = f"Record {preview.SECONDS} seconds, and hear what others would. Nothing is saved."


class Spectrogram(QLabel):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setScaledContents(True)
        self.setMinimumHeight(70)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.draw(None)

    def draw(self, audio: Samples | None) -> None:
        rows = None if audio is None else preview.spectrogram(audio)
        height, width = (1, 1) if rows is None else rows.shape
        pixels = bytes(4) if rows is None else rows.tobytes()
        image = QImage(pixels, width, height, width, QImage.Format.Format_Indexed8)
        image.setColorTable(_COLOURS)
        self.setPixmap(QPixmap.fromImage(image))


class HearYourself(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self._recording: Samples | None = None
        self._busy = False
        self._stop_monitor = threading.Event()
        self.hint = widgets.label(_INVITATION)
        self.record, self.play = widgets.button("&Record", self._record), widgets.button("&Play", self._play)
        self.level = choice_of([level.value for level in Level if level is not Level.MUTE], "Level to try")
        self.voice = choice_of([*VOICES, RANDOM], "Voice to try")
        self.level.setCurrentIndex(self.level.findData(DEFAULT_LEVEL.value))
        self.before, self.after = Spectrogram("Spectrogram of your voice"), Spectrogram("Spectrogram of the result")
        self.monitor = QCheckBox("&Listen live (use headphones)")
        self.monitor.toggled.connect(self._monitor)
        rows, controls = QVBoxLayout(self), QHBoxLayout()
        for widget in (self.record, self.level, self.voice, self.play):
            controls.addWidget(widget)
        rows.addWidget(self.hint)
        rows.addLayout(controls)
        for text, picture in (("Your voice", self.before), ("What others hear", self.after)):
            rows.addWidget(widgets.label(text, scale=0.9), alignment=Qt.AlignmentFlag.AlignBottom)
            rows.addWidget(picture, 1)
        rows.addWidget(self.monitor)
        backend.failed.connect(self._after_failure)
        self._rest()

    def hideEvent(self, event: QHideEvent | None) -> None:
        """The raw voice is kept no longer than it is on show."""
        self._recording = None
        self.monitor.setChecked(False)
        self.before.draw(None)
        self.after.draw(None)
        if not self._busy:
            self._rest()

    def _work(self, text: str) -> None:
        self._busy = True
        self.hint.setText(text)

    def _rest(self, _result: object = None) -> None:
        self._busy = False
        self.hint.setText(_INVITATION)
        self.play.setEnabled(self._recording is not None)

    def _after_failure(self) -> None:
        self.monitor.setChecked(False)
        self._rest()

    def _record(self) -> None:
        if not self._busy:
            self._work("Recording. Say a sentence now.")
            self._backend.submit(lambda: preview.record(self._backend.status.input), self._recorded)

    def _recorded(self, audio: Samples) -> None:
        self._recording = audio if self.isVisible() else None
        self.before.draw(self._recording)
        self._rest()
        self._play()

    def _play(self) -> None:
        audio, level, voice = self._recording, self.level.currentData(), self.voice.currentData()
        if audio is not None and not self._busy:
            self._work("Filtering…")
            treatment = dataclasses.replace(self._backend.status.treatment, level=Level(level), voice=voice)
            self._backend.submit(lambda: preview.filtered(audio, treatment), self._filtered)

    def _filtered(self, audio: Samples) -> None:
        if self._recording is None:
            self._rest()
            return
        self.after.draw(audio)
        self._work("This is what others would hear." if audio.any() else "No speech was heard. Check the microphone.")
        self._backend.submit(lambda: preview.play(audio), self._rest)

    def _monitor(self, on: bool) -> None:
        self._stop_monitor.set()
        if on:
            self._stop_monitor = stop = threading.Event()
            self._backend.submit(lambda: preview.monitor(stop))

"""Drop recordings in, check and correct their turns and cuts, and export them."""

import functools
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QModelIndex, pyqtSignal
from PyQt6.QtGui import QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QCheckBox, QFileDialog, QHBoxLayout, QProgressBar, QTableView, QVBoxLayout, QWidget

from voiceveil.app.audio.writer import FORMATS, VIDEO_ENDINGS
from voiceveil.app.files.options import AUTO, Models, Options, load_models
from voiceveil.app.files.plan import is_recording
from voiceveil.app.files.review import Review
from voiceveil.app.files.rows import Action, Row, speaker_key, speakers_of
from voiceveil.app.files.transcript import KINDS
from voiceveil.app.store.settings import load_settings
from voiceveil.app.tray import preview, widgets
from voiceveil.app.tray.backend import Backend
from voiceveil.app.tray.downloads import with_files
from voiceveil.app.tray.rows_table import RowsTable
from voiceveil.app.tray.waveform import Waveform
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.levels import Level
from voiceveil.models.speaker import load_speaker_model
from voiceveil.treatment import Treatment
from voiceveil.voices import CAST, VOICES
from voiceveil.words.catalog import for_recordings

_INVITATION = "Drop recordings here. Nothing is saved until you export."
_ADVICE = (
    "Double-click a cell to correct it. Square brackets around words cut them. Some names slip through, so listen."
)
_CONTEXT_S, _LONGEST_PLAYED_S, _STEPS = 0.5, 30, 1000


class RecordingsPage(QWidget):
    """It does one piece of work at a time, beside the window's thread."""

    _advanced = pyqtSignal(float)

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self._busy, self._done = backend, False, 0.0
        self._waiting: list[Path] = []
        self._finder: tuple[Options, Models] | None = None
        self._wishes: dict[str, str] = {}
        self._stopped = threading.Event()
        self.reviews: list[Review] = []
        self.setAcceptDrops(True)

        self.recording, self.redact = widgets.choice({}, "Recording"), QCheckBox("Find &names")
        self.redact.setChecked(True)
        counts = {AUTO: "Count the speakers", 1: "1 speaker"} | {n: f"{n} speakers" for n in range(2, len(CAST) + 1)}
        self.speakers = widgets.choice(counts, "Number of speakers in the next recordings")
        self.hint, self.progress = widgets.label(_INVITATION), QProgressBar()
        self.progress.setAccessibleName("Progress")
        self.progress.setRange(0, _STEPS)
        self.stop = widgets.button("Stop", self._stopped.set)
        self.waveform, self.rows, self.table = Waveform(), RowsTable(), QTableView()
        self._set_up_table()
        self.before = widgets.button("Play &before", lambda: self._play(processed=False))
        self.after = widgets.button("Play &after", lambda: self._play(processed=True))
        self.cut, self.keep = widgets.button("&Cut", self._cut), widgets.button("&Keep", self._keep)
        self.level = widgets.choice({level: f"Level {level}" for level in (Level.VEIL, Level.WORDS)}, "Level")
        self.voice = widgets.choice(
            {"": "Usual voice"} | {name: name for name in VOICES}, "Voice of the chosen row's speaker"
        )
        self.transcript = widgets.choice({"": "No transcript"} | {kind: kind.upper() for kind in KINDS}, "Transcript")
        self.picture = QCheckBox("Picture")
        self.picture.setToolTip("Carry a video's picture over. Faces in it are not hidden.")
        self.export = widgets.button("E&xport…", self._export)
        self.save, self.load = (
            widgets.button("Save sheet…", self._save_sheet),
            widgets.button("Open sheet…", self._open_sheet),
        )
        self._lay_out()

        self._advanced.connect(self._advance)
        self.recording.currentIndexChanged.connect(self._show)
        self.voice.activated.connect(self._choose_voice)
        self.waveform.picked.connect(self._pick)
        self.rows.refused.connect(self.hint.setText)
        self.rows.corrected.connect(self.waveform.update)
        self._rest()

    def _set_up_table(self) -> None:
        self.table.setAccessibleName("Turns and cuts")
        self.table.setModel(self.rows)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.setTabKeyNavigation(False)
        across, down, selection = (
            self.table.horizontalHeader(),
            self.table.verticalHeader(),
            self.table.selectionModel(),
        )
        assert across is not None and down is not None and selection is not None
        across.setStretchLastSection(True)
        down.hide()
        selection.currentRowChanged.connect(self._select)

    def _lay_out(self) -> None:
        top, working, rows = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        top.addWidget(self.recording, 1)
        for widget in (self.redact, self.speakers, widgets.button("A&dd…", self._choose_files)):
            top.addWidget(widget)
        working.addWidget(self.progress, 1)
        working.addWidget(self.stop)
        rows.addLayout(top)
        rows.addWidget(self.hint)
        rows.addLayout(working)
        rows.addWidget(self.waveform)
        rows.addWidget(self.table, 1)
        rows.addLayout(widgets.row(self.before, self.after, self.cut, self.keep, self.voice))
        rows.addLayout(widgets.row(self.level, self.transcript, self.picture, self.save, self.load, self.export))

    @property
    def review(self) -> Review:
        return self.reviews[self.recording.currentIndex()]

    def quit_warning(self) -> str:
        unsaved = ", ".join(review.path.name for review in self.reviews if not review.is_saved)
        return unsaved and f"Your corrections to {unsaved} will be lost. To keep them, save the sheet."

    def _options(self, **changes: Any) -> Options:
        words = replace(for_recordings(load_settings().words), redact=self.redact.isChecked())
        treatment = Treatment(Level(self.level.currentData()))
        return replace(Options(treatment, words, reviews=True, wishes=dict(self._wishes)), **changes)

    def _work(self, text: str, options: Options, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        def stoppable() -> Any:
            try:
                return work()
            except KeyboardInterrupt:
                return None

        def ended(result: Any) -> None:
            self._rest()
            if self._stopped.is_set():
                self._waiting.clear()
            elif result is not None:
                then(result)
            self._take_next()

        def start() -> None:
            if not self._busy:
                self._stopped.clear()
                self._rest(text)
                self._backend.submit(stoppable, ended, lambda: ended(None))

        with_files(self._backend, self, options.model_files, start)

    def _rest(self, working_on: str = "") -> None:
        self._busy, self._done = bool(working_on), 0
        self.hint.setText(working_on or (_ADVICE if self.reviews else _INVITATION))
        self.progress.setValue(0)
        for widget in (self.progress, self.stop):
            widget.setVisible(self._busy)
        for each in (self.before, self.after, self.export, self.save, self.load):
            each.setEnabled(bool(self.reviews) and not self._busy)
        for control in (self.cut, self.keep, self.voice):
            control.setEnabled(bool(self.reviews))

    def _report(self, share: float) -> None:
        """On the working thread."""
        if self._stopped.is_set():
            raise KeyboardInterrupt
        self._advanced.emit(share)

    def _advance(self, share: float) -> None:
        self._done += share
        self.progress.setValue(min(_STEPS, round(_STEPS * self._done)))

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and (data := event.mimeData()) and any(url.isLocalFile() for url in data.urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (data := event.mimeData()):
            self.add([Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()])

    def _choose_files(self) -> None:
        self.add([Path(name) for name in QFileDialog.getOpenFileNames(self, "Add recordings")[0]])

    def add(self, paths: list[Path]) -> None:
        for path in paths:
            found = filter(is_recording, sorted(path.rglob("*"))) if path.is_dir() else [path]
            self._waiting += [each for each in found if each not in (*self._waiting, *(r.path for r in self.reviews))]
        self._take_next()

    def _take_next(self) -> None:
        if self._busy:
            return
        if not self._waiting:
            self._finder = None  # the recognizer takes gigabytes
            return
        options = self._options(treatment=Treatment(), recognizes=True, speakers=self.speakers.currentData())
        text = f"Listening to {self._waiting[0].name}, with {len(self._waiting) - 1} more to come…"
        self._work(text, options, functools.partial(self._find, options), self._found)

    def _find(self, options: Options) -> Review | None:
        if not self._waiting:
            return None
        path = self._waiting.pop(0)
        if not self._finder or self._finder[0] != options:
            speaker = load_speaker_model(load_settings().speaker_model)
            # The live filter may be running, so one core stays free.
            self._finder = options, load_models(options, speaker, max(1, min(4, (os.cpu_count() or 1) - 1)))
        try:
            return Review.of(path, *self._finder, self._report)
        except UserError as error:
            raise UserError(f"{path.name} was not processed: {str(error).rstrip('.')}.") from error

    def _found(self, review: Review) -> None:
        self.reviews.append(review)
        self.recording.addItem(review.path.name)

    def _show(self) -> None:
        self.rows.show_review(self.review)
        self.waveform.show_review(self.review)
        self.table.resizeColumnsToContents()
        self.table.selectRow(0)
        if not self._busy:
            self._rest()
            self.hint.setText(" ".join([_ADVICE, *self.review.remarks]))

    def _select(self, index: QModelIndex) -> None:
        if index.isValid():
            row = self.review.rows[index.row()]
            self.waveform.select(row.start_s, row.end_s)
            self.voice.setCurrentIndex(self.voice.findData(self._wishes.get(speaker_key(row.speaker), "")))

    def _pick(self, time_s: float) -> None:
        """The shortest row there, so that a cut can be picked inside its sentence."""
        rows = self.review.rows if self.reviews else []
        if here := [number for number, row in enumerate(rows) if row.start_s <= time_s <= row.end_s]:
            self.table.selectRow(min(here, key=lambda number: rows[number].end_s - rows[number].start_s))
            self._select(self.table.currentIndex())

    def _cut(self) -> None:
        """The stretch that was dragged over, or else the chosen row."""
        number, span = self.table.currentIndex().row(), self.waveform.selection
        row = self.review.rows[number]
        if span and span != (row.start_s, row.end_s) and span[0] < span[1]:
            self.table.selectRow(self.rows.add_cut(*span))
        else:
            self.rows.correct(number, replace(row, action=Action.CUT))

    def _keep(self) -> None:
        number = self.table.currentIndex().row()
        self.rows.correct(number, replace(self.review.rows[number], action=Action.KEEP))

    def _choose_voice(self) -> None:
        speaker = speaker_key(self.review.rows[self.table.currentIndex().row()].speaker)
        self._wishes = {key: name for key, name in (self._wishes | {speaker: self.voice.currentData()}).items() if name}

    def _play(self, processed: bool) -> None:
        review, (start_s, end_s) = self.review, self.waveform.selection or (0, _LONGEST_PLAYED_S)
        span = max(0, start_s - _CONTEXT_S), min(end_s + _CONTEXT_S, start_s + _LONGEST_PLAYED_S)
        options = self._options() if processed else Options()

        def sound() -> Samples:
            if processed:
                return review.after(*span, preview.RATE_HZ, options, load_models(options, None))
            return review.before(*span, preview.RATE_HZ)

        text = "Playing what others would hear…" if processed else "Playing the original…"
        self._work(text, options, lambda: preview.play(sound(), self._stopped), lambda _: None)

    def _export(self) -> None:
        review, picture = self.review, self.picture.isChecked()
        ending = review.path.suffix.lower()
        ending = ending if ending in (VIDEO_ENDINGS if picture else FORMATS) else ".mkv" if picture else ".wav"
        # The original's name may be the speaker's.
        if not (name := QFileDialog.getSaveFileName(self, "Export", f"recording{ending}")[0]):
            return
        wishes = {key: self._wishes[key] for key in map(speaker_key, speakers_of(review.rows)) if key in self._wishes}
        options, originals = self._options(picture=picture, wishes=wishes), [each.path for each in self.reviews]
        kinds = [kind for kind in [self.transcript.currentData()] if kind]

        def work() -> list[str]:
            return review.export(Path(name), kinds, originals, options, load_models(options, None), self._report)

        def done(remarks: list[str]) -> None:
            others = [remark[0].upper() + remark[1:] for remark in remarks if not remark.startswith("cut ")]
            widgets.ask(self, "\n\n".join([f"Wrote {name}. Listen to it before you publish it.", *others[:8]]), {})

        self._work(f"Writing {Path(name).name}…", options, work, done)

    def _save_sheet(self) -> None:
        review, title = self.review, "Save the sheet, which holds the names"
        if name := QFileDialog.getSaveFileName(self, title, f"{review.path.stem}-sheet.csv", "CSV (*.csv)")[0]:
            self._backend.submit(lambda: review.save_sheet(Path(name)))

    def _open_sheet(self) -> None:
        review = self.review

        def choose() -> None:
            if name := QFileDialog.getOpenFileName(self, "Open a sheet", "", "CSV (*.csv)")[0]:
                self._backend.submit(lambda: review.read_sheet(Path(name)), replace_rows)

        def replace_rows(rows: list[Row]) -> None:
            review.rows, review.is_saved = rows, True
            self._show()

        if review.is_saved:
            choose()
        else:
            widgets.ask(self, "A sheet replaces your corrections, which are not saved.", {"&Open a sheet": choose})

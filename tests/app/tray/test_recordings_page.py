"""An interview goes through the page Recordings, from the drop to the export."""

import numpy as np
import soundfile
from PyQt6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent
from PyQt6.QtWidgets import QFileDialog, QMessageBox

from tests.app.files.running import interview
from tests.app.tray.driving import answer, question
from tests.speech import RATE, holds_raw_voice, is_veiled_speech, saved
from voiceveil.app.files.sheet import read_sheet
from voiceveil.app.store.settings import save_settings
from voiceveil.app.tray.rows_table import COLUMNS

WAIT = {"timeout": 180_000}


def drop(page, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    button, keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    page.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, button, keys))


def dismissed(qtbot, app, button):
    """The text of the next message, which may take as long as the work before it."""
    qtbot.waitUntil(lambda: any(box.isVisible() for box in app.window.findChildren(QMessageBox)), **WAIT)
    text = question(qtbot, app).text()
    answer(question(qtbot, app), button)
    return text


def test_a_recording_is_dropped_heard_corrected_and_exported(models, pulse, launch, qtbot, monkeypatch):
    save_settings(welcomed=True, recognizer=models.recognizer)
    app, (tracks, ends) = launch(), interview()
    page, source = app.window.recordings, saved(pulse.folder / "ana.wav", tracks.sum(1)[: ends[1]])
    original = source.read_bytes()
    app.window.tabs.setCurrentWidget(page)
    (pulse.folder / "notes.wav").write_text("no sound")
    drop(page, pulse.folder / "notes.wav", source)
    assert "notes.wav was not processed" in dismissed(qtbot, app, "OK")
    qtbot.waitUntil(lambda: page.progress.value() > 0, **WAIT)
    qtbot.waitUntil(page.export.isEnabled, **WAIT)

    def point(time_s):
        return QPoint(round(page.waveform.x_of(time_s)), 50)

    def drag(start_s, end_s):
        qtbot.mousePress(page.waveform, Qt.MouseButton.LeftButton, pos=point(start_s))
        qtbot.mouseRelease(page.waveform, Qt.MouseButton.LeftButton, pos=point(end_s))

    def run(button):
        button.click()
        qtbot.waitUntil(lambda: not button.isEnabled(), **WAIT)
        qtbot.waitUntil(button.isEnabled, **WAIT)

    def played(button):
        loudspeaker = pulse.record("speakers.monitor")
        run(button)
        return loudspeaker.samples()

    def type_in(number, column, text):
        page.rows.setData(page.rows.index(number, COLUMNS.index(column)), text)

    drag(2, 6)
    assert holds_raw_voice(played(page.before)) and is_veiled_speech(played(page.after))
    drag(1.2, 1.2)
    name = page.table.currentIndex().row()
    assert "John" in page.review.rows[name].text and page.review.rows[name].label == "name 1"
    page.keep.click()
    type_in(name, "text", "Jonathan Dashwood")
    type_in(name, "end", "soon")
    assert "not changed: end is 'soon'" in page.hint.text()
    drag(2.9, 3.6)
    page.cut.click()
    page.transcript.setCurrentIndex(page.transcript.findData("txt"))

    def save_as(button, path):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        button.click()

    for target, said in ((source, "the input itself"), (pulse.folder / "public.wav", "Listen to it")):
        save_as(page.export, target)
        assert said in dismissed(qtbot, app, "OK")
        qtbot.waitUntil(page.export.isEnabled, **WAIT)
    audio, text = soundfile.read(pulse.folder / "public.wav")[0], (pulse.folder / "public.txt").read_text()
    assert source.read_bytes() == original and len(audio) == ends[1] and is_veiled_speech(audio[: 2 * RATE])
    assert "Jonathan Dashwood" in text and "[cut]" in text and "consider" not in text and "Speaker 2:" in text
    assert np.abs(np.fft.rfft(audio[3 * RATE : 7 * RATE // 2])).argmax() == 400  # the tone

    app.window.controls.quit()
    assert "corrections to ana.wav" in dismissed(qtbot, app, "Cancel")
    save_as(page.save, pulse.folder / "sheet.csv")
    qtbot.waitUntil(lambda: not page.quit_warning(), **WAIT)
    assert [row.text for row in read_sheet(pulse.folder / "sheet.csv")["ana.wav"]] == [r.text for r in page.review.rows]

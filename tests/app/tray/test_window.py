"""The window and the icon, against the real service on a real sound server."""

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QLabel, QProgressBar, QPushButton, QWizard

from tests.app.tray.driving import WAIT, answer, question, shows
from tests.speech import RATE, is_veiled_speech, pitch_hz
from voiceveil.app.store.settings import load_settings
from voiceveil.app.tray import widgets
from voiceveil.platform import desktop as notifications


def test_the_icon_follows_the_service_and_shows_trouble_when_it_freezes_or_dies(pulse, app, qtbot, monkeypatch):
    said = []
    monkeypatch.setattr(notifications, "can_notify", lambda: False)
    monkeypatch.setattr(app.icon, "showMessage", lambda word, *_: said.append(word))

    def wears(name):
        qtbot.waitUntil(lambda: app.icon.icon().cacheKey() == widgets.icon(name).cacheKey(), **WAIT)

    for level, name in (("mask", "weak"), ("mute", "muted"), ("veil", "protecting")):
        pulse.voiceveil("level", level, check=True)
        wears(name)
    with pulse.frozen(pulse.service):
        wears("trouble")
    wears("protecting")
    pulse.kill_filter(pulse.service)
    shows(qtbot, app, "Stopped")
    wears("trouble")
    assert {"Weakly protecting", "Muted", "Protecting", "Failed", "Stopped"} <= set(said)


def test_the_icons_differ_in_shape(qtbot):
    def outline(name):
        image = widgets.icon(name).pixmap(22, 22).toImage()
        return np.array([image.pixelColor(x, y).alpha() > 128 for x in range(22) for y in range(22)])

    shapes = [outline(name) for name in ("protecting", "weak", "muted", "trouble")]
    assert all((one != other).sum() > 40 for index, one in enumerate(shapes) for other in shapes[:index])


def test_lowering_protection_asks_first_while_an_app_records(pulse, app, qtbot):
    pulse.record(name="<h1>Call")
    app.window.levels.buttons["mask"].click()
    box = question(qtbot, app)
    assert "<h1>Call" in box.text() and box.textFormat() == Qt.TextFormat.PlainText
    qtbot.keyClick(box, Qt.Key.Key_Return)
    qtbot.waitUntil(app.window.levels.buttons["veil"].isChecked, **WAIT)
    assert pulse.status()["level"] == "veil"
    app.window.levels.buttons["mask"].click()
    answer(question(qtbot, app), "Switch to mask")
    shows(qtbot, app, "Weakly protecting")
    app.window.levels.buttons["mute"].click()
    shows(qtbot, app, "Muted")


def test_apps_that_a_frozen_guard_leaves_on_the_real_microphone_are_listed_and_moved(pulse, app, qtbot):
    with pulse.frozen(pulse.guard()):
        for name in ("<b>One", "Two"):
            pulse.record("mic", name=name)
        qtbot.waitUntil(lambda: len(app.backend.status.raw_listeners) == 2, **WAIT)
        shows(qtbot, app, "Exposed")
        name = app.window.headline.listeners.findChild(QLabel)
        assert name.text() == "<b>One" and name.textFormat() == Qt.TextFormat.PlainText
        app.window.headline.listeners.findChild(QPushButton).click()
        shows(qtbot, app, "Protecting")


def test_the_meters_move_and_the_menu_changes_the_voice_and_the_microphone(pulse, app, qtbot, speech):
    pulse.plug_in("headset")
    pulse.start_playing(np.tile(speech, 5))
    path = app.window.path
    qtbot.waitUntil(lambda: path.meter_in.value() > 20 and path.meter_out.value() > 20, **WAIT)
    assert path.delay.text().endswith(" ms")
    app.icon.menu.aboutToShow.emit()

    def entries(value):
        submenus = [action.menu() for action in app.icon.menu.actions() if action.menu()]
        return [action for menu in submenus for action in menu.actions() if action.data() == value]

    qtbot.waitUntil(lambda: bool(entries("headset")), **WAIT)
    for value, box in (("male", path.voice), ("headset", path.microphone)):
        entries(value)[0].trigger()
        qtbot.waitUntil(
            lambda box=box, value=value: box.currentData() == value and entries(value)[0].isChecked(), **WAIT
        )
    assert (load_settings().voice, load_settings().input) == ("male", "headset")


def test_hear_yourself_plays_the_chosen_voice_and_forgets_the_recording(pulse, app, qtbot, speech):
    page, loudspeaker = app.window.hear, pulse.record("speakers.monitor")
    app.window.tabs.setCurrentWidget(page)
    page.voice.setCurrentIndex(page.voice.findData("female"))
    page.record.click()
    pulse.start_playing(np.pad(speech, (RATE // 4, 0)))
    qtbot.waitUntil(lambda: "others would hear" in page.hint.text(), **WAIT)
    qtbot.waitUntil(lambda: "Nothing is saved" in page.hint.text(), **WAIT)
    assert is_veiled_speech(loudspeaker.samples()) and pitch_hz(loudspeaker.samples()) > 190
    assert page.before.pixmap().width() == page.after.pixmap().width() > 500
    assert app.backend.status.state == "protecting"
    app.window.hide()
    assert not page.play.isEnabled() and page.before.pixmap().width() == 1


def test_live_monitoring_plays_the_virtual_microphone_until_it_is_turned_off(pulse, app, qtbot, speech):
    loudspeaker = pulse.record("speakers.monitor")
    app.window.tabs.setCurrentWidget(app.window.hear)
    app.window.hear.monitor.click()
    pulse.play(speech)
    assert is_veiled_speech(loudspeaker.samples())
    app.window.hear.monitor.click()
    qtbot.wait(500)
    loudspeaker.forget()
    pulse.play(speech[:RATE])
    assert not loudspeaker.samples().any()


def test_quit_says_that_apps_hear_silence_and_can_give_the_microphone_back(pulse, app, qtbot, monkeypatch):
    exits = []
    monkeypatch.setattr("voiceveil.app.tray.actions.QApplication.exit", lambda: exits.append(True))
    app.window.controls.quit()
    box = question(qtbot, app)
    assert "silence" in box.text()
    answer(box, "give back")
    qtbot.waitUntil(lambda: bool(exits), **WAIT)
    assert pulse.service.wait(10) == 0 and pulse.pactl("get-default-source") == "mic"


def test_the_first_run_guides_once_and_leaves_valid_desktop_entries(pulse, launch, qtbot):
    pulse.start_filter()
    app = launch()
    assert app.guide.isVisible() and not app.window.isVisible()
    qtbot.waitUntil(lambda: app.guide.path.microphone.currentData() == "mic", **WAIT)
    for step in (QWizard.WizardButton.NextButton, QWizard.WizardButton.NextButton, QWizard.WizardButton.FinishButton):
        app.guide.button(step).click()
    assert app.window.isVisible()
    app.window.setup.at_login.click()
    entries = [
        pulse.folder / "data/applications/voiceveil.desktop",
        pulse.folder / "config/autostart/voiceveil.desktop",
    ]
    qtbot.waitUntil(lambda: all(entry.exists() for entry in entries), **WAIT)
    assert load_settings().welcomed and pulse.run("desktop-file-validate", *entries).returncode == 0
    assert all(widget.accessibleName() for widget in app.window.findChildren((QComboBox, QProgressBar)))


def test_the_window_shows_why_the_service_did_not_start(pulse, launch, qtbot):
    (pulse.folder / "config/voiceveil").mkdir(parents=True)
    (pulse.folder / "config/voiceveil/settings.toml").write_text('level = "off"')
    app = launch()
    app.window.headline.start.click()
    qtbot.waitUntil(lambda: "line 1" in app.window.headline.sentence.text(), **WAIT)

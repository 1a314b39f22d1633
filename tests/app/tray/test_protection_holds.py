"""Nothing that the window does for another purpose lowers the protection."""

from tests.app.tray.driving import WAIT, answer, question, shows
from voiceveil.app.store.settings import load_settings, save_settings


def test_unmuting_does_not_store_the_level_of_one_run(pulse, launch, qtbot):
    save_settings(welcomed=True)
    pulse.start_filter("--level", "mask")
    app = launch()
    for word in ("Weakly protecting", "Muted"):
        shows(qtbot, app, word)
        app.window.controls.toggle()
    shows(qtbot, app, "Weakly protecting")
    qtbot.waitUntil(lambda: not load_settings().muted, **WAIT)
    assert load_settings().level == "veil"


def test_a_restart_keeps_the_mute_and_all_that_was_given_for_one_run(pulse, launch, qtbot):
    save_settings(welcomed=True)
    pulse.plug_in("headset")
    service = pulse.start_filter("--level", "mute", "--voice", "male", "--input", "headset", state="muted")
    app = launch()
    shows(qtbot, app, "Muted")
    try:
        app.backend.restart_service()
        qtbot.waitUntil(
            lambda: service.poll() is not None and pulse.ask("status")["state"] != "stopped", timeout=60_000
        )
        status = pulse.ask("status")
        assert (status["level"], status["voice"], status["input"]) == ("mute", "male", "headset")
    finally:
        pulse.ask("stop")


def test_redaction_for_one_run_is_shown_survives_a_restart_and_ends_only_after_a_question(models, pulse, launch, qtbot):
    save_settings(welcomed=True, recognizer=models.recognizer)
    service = pulse.start_filter("--level", "words", "--redact")
    app = launch()
    try:
        app.backend.restart_service()
        qtbot.waitUntil(
            lambda: service.poll() is not None and pulse.ask("status")["state"] != "stopped", timeout=60_000
        )
        assert pulse.ask("status")["redact"]
        qtbot.waitUntil(lambda: app.backend.status.redact and app.window.words.redact.isChecked(), **WAIT)
        pulse.record()
        app.window.levels.buttons["veil"].click()
        box = question(qtbot, app)
        assert "Redaction is off" in box.text() and pulse.ask("status")["redact"]
        box.reject()
        app.window.words.redact.click()
        answer(question(qtbot, app), "Stop redacting")
        qtbot.waitUntil(lambda: pulse.ask("status")["strength"] == "words_only", **WAIT)
    finally:
        pulse.ask("stop")

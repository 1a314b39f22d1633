"""The pages for the room, words, the link, voiceprints and the user's data."""

import numpy as np

from benchmarks.testbed.sound_server import Desktop
from tests.app.tray.driving import WAIT, answer, question, shows
from tests.speech import RATE, babble, in_room, long_reading
from voiceveil.app.room.advice import stored_answers
from voiceveil.app.store.peers import load_peers
from voiceveil.app.store.settings import load_settings
from voiceveil.app.tray.backend import change_settings
from voiceveil.keeps import KEEPS


def open_page(app, name):
    page = getattr(app.window, name)
    app.window.show()
    app.window.tabs.setCurrentWidget(page)
    return page


def pick(box, value):
    box.setCurrentIndex(box.findData(value))
    box.activated.emit(box.currentIndex())


def test_the_room_page_shows_the_estimate_takes_answers_and_plays_masking_sound(pulse, app, qtbot):
    page, speech = open_page(app, "room"), in_room(long_reading(), 0.4, 4)
    loudspeaker = pulse.record("speakers.monitor")
    pulse.start_playing(np.tile(speech + 0.008 * babble(len(speech)), 3))
    qtbot.waitUntil(lambda: "People are nearby" in page.sentence.text(), **WAIT)
    page.answer.click()
    qtbot.waitUntil(lambda: stored_answers()[2].tolist() == [1], **WAIT)
    assert page.plot.history[-1][2] and not loudspeaker.samples().any()
    page.masking.click()
    qtbot.waitUntil(lambda: bool(loudspeaker.samples().any()), **WAIT)
    page.masking.click()
    qtbot.waitUntil(lambda: not loudspeaker.samples()[-RATE:].any(), **WAIT)
    pick(page.rule, "mute")
    shows(qtbot, app, "Muted")


def test_the_words_page_shows_what_was_spoken_and_asks_before_a_download(models, pulse, app, qtbot, speech):
    change_settings(recognizer=models.recognizer)
    page = open_page(app, "words")
    app.window.levels.buttons["words"].click()
    qtbot.waitUntil(lambda: (app.backend.status.level, app.backend.status.state) == ("words", "protecting"), **WAIT)
    pulse.start_playing(np.pad(speech, (0, RATE)))
    qtbot.waitUntil(lambda: "himself" in page.spoken.toPlainText(), **WAIT)
    pick(page.language, "pl")
    box = question(qtbot, app)
    assert "huggingface.co" in box.text()
    box.reject()
    app.window.hide()
    assert load_settings().language == "en" and not page.spoken.toPlainText()


def test_the_link_page_pairs_sends_and_revokes_and_the_data_page_tells_of_it(pulse, app, qtbot):
    page = open_page(app, "link")
    with Desktop(None) as home:
        page.address.setText(home.start_receiver("--output", "none"))
        page.typed.setText(home.pairing_code())
        page.pair.click()
        qtbot.waitUntil(page.send.isEnabled, **WAIT)
        page.send.click()
        answer(question(qtbot, app), "Send")
        qtbot.waitUntil(lambda: "Sending to 127.0.0.1" in app.window.headline.sentence.text(), **WAIT)
        try:
            data = open_page(app, "data")
            qtbot.waitUntil(lambda: "to 127.0.0.1: a live stream" in data.text.toPlainText(), **WAIT)
            open_page(app, "link").revoke.click()
            answer(question(qtbot, app), "Revoke")
            shows(qtbot, app, "Failed")
            assert not load_peers() and "Sending" not in app.window.headline.sentence.text()
        finally:
            pulse.ask("stop")


def test_the_link_page_receives_and_shows_the_code(pulse, app, qtbot):
    page = open_page(app, "link")
    page.listen.setText("127.0.0.1:0")
    page.receive.click()
    qtbot.waitUntil(lambda: page.code.text()[-6:].isdigit(), **WAIT)
    assert page.code.text().endswith(pulse.pairing_code())
    page.receive.click()
    qtbot.waitUntil(lambda: page.code.text() == "No pairing code", **WAIT)


def test_a_voiceprint_is_made_and_tried_from_the_microphone_and_then_erased(pulse, app, qtbot):
    page = open_page(app, "voice")
    pulse.start_playing(np.tile(long_reading(), 3))
    qtbot.waitUntil(lambda: page.service.currentText() == "trial", **WAIT)
    for button, outcome in ((page.enroll, "Enrolled"), (page.verify, "The voice matches")):
        button.click()
        qtbot.waitUntil(lambda outcome=outcome: outcome in page.outcome.text(), timeout=60_000)
    data = open_page(app, "data")
    qtbot.waitUntil(lambda: "voiceprint at trial" in data.text.toPlainText(), **WAIT)
    data.erase.click()
    answer(question(qtbot, app), "Erase")
    qtbot.waitUntil(lambda: "trial" not in data.text.toPlainText(), **WAIT)


def test_keeping_something_asks_first_and_shows_as_less_protection(pulse, app, qtbot):
    boxes, _call = open_page(app, "voice").keep.boxes, pulse.record()
    for name in ("sex", "timbre"):
        boxes[name].click()
        box = question(qtbot, app)
        assert KEEPS[name].cost in box.text() and name not in pulse.status()["keep"]
        answer(box, f"Keep {name}")
        qtbot.waitUntil(lambda name=name: app.backend.status.keep == (name,), **WAIT)
    shows(qtbot, app, "Partly protecting")
    boxes["timbre"].click()
    shows(qtbot, app, "Protecting")

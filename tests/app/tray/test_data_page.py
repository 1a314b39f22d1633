from benchmarks.testbed.sound_server import Desktop
from tests.app.tray.driving import WAIT, answer, question
from voiceveil.app.store.peers import load_peers


def test_erasing_asks_again_when_a_receiver_is_out_of_reach(pulse, app, qtbot):
    with Desktop(None) as home:
        address = home.start_receiver("--output", "none")
        pulse.voiceveil("link", "pair", address, "--code", home.pairing_code(), "--name", "home", check=True)
    app.window.data.erase.click()
    answer(question(qtbot, app), "Erase")
    box = question(qtbot, app)
    assert "home did not confirm" in box.text() and load_peers()["home"].revoked
    answer(box, "Erase")
    qtbot.waitUntil(lambda: not (pulse.folder / "data/voiceveil/key.json").exists(), **WAIT)
    assert not load_peers()

import json
import os
import pty
import signal
import sys

import numpy as np
import pytest

from benchmarks.testbed.sound_server import Desktop, wait_until
from voiceveil.app.room import advice
from voiceveil.app.room.estimate import Estimate
from voiceveil.app.store import vault
from voiceveil.app.store.ledger import note_sending
from voiceveil.app.store.peers import load_peers


@pytest.fixture
def pool(as_user):
    for _ in range(3):
        advice.remember_answer(Estimate(features=advice.features_of(9, False, 0.9, 30, 0)), False, 1)
    with Desktop(None) as started:
        started.address = started.start_receiver("--output", "none")
        pair(as_user, started)
        yield started


def pair(user, pool):
    code = pool.voiceveil("link", "code").stdout.split()[-1]
    user.voiceveil("link", "pair", pool.address, "--code", code, "--name", "pool", check=True)


def shown(user, *arguments):
    return json.loads(user.voiceveil("data", *arguments, "--json", check=True).stdout)


def test_nothing_leaves_until_it_is_on_and_then_exactly_what_was_shown(as_user, pool):
    assert "are off" in as_user.voiceveil("data", "share", "pool", "--yes").stderr
    as_user.voiceveil("data", "share", "pool", "--on", check=True)
    declined = as_user.voiceveil("data", "share", "pool")
    assert declined.returncode == 1 and shown(pool, "pool") == {} and shown(as_user, "show")["privacy_spent"] == {}
    sent = as_user.voiceveil("data", "share", "pool", "--yes", check=True).stdout.splitlines()[1]
    assert sent == declined.stdout.splitlines()[1]
    assert list(shown(pool, "show")["held_for_others"]["statistics"].values()) == [json.loads(sent)]
    assert sent in as_user.voiceveil("data", "show").stdout
    as_user.voiceveil("data", "share", "pool", "--question", "headset", "--yes", check=True)
    as_user.voiceveil("data", "adopt", "pool", check=True)
    found = shown(pool, "pool")
    assert "95% interval 0% to 100% (devices: 1)" in pool.voiceveil("data", "pool").stdout
    assert found["headset"]["devices"] == 1 and found["headset"]["interval"] == [0, 1]
    assert np.allclose(shown(as_user, "show")["pooled_room_model"], advice.SECRET_RULE + found["room_model"]["change"])


def test_the_budget_stops_sharing_and_outlasts_erasing(as_user, pool):
    as_user.voiceveil("data", "share", "pool", "--on", check=True)
    assert [as_user.voiceveil("data", "share", "pool", "--yes").returncode for _ in range(4)] == [0, 0, 0, 1]
    assert as_user.voiceveil("data", "erase").returncode == 1 and len(shown(as_user, "show")["room_answers"]) == 3
    vault.write_privately(vault.receipts_folder() / "digest", b"")
    assert "pool confirms" in as_user.voiceveil("data", "erase", "--yes").stdout
    assert {path.name for path in (as_user.folder / "data/voiceveil").iterdir()} <= {"budget.json", "lock"}
    assert shown(pool, "show")["held_for_others"] == {} and shown(pool, "show")["consents"] == []
    pair(as_user, pool)
    as_user.voiceveil("data", "share", "pool", "--on", check=True)
    assert "0.00 of 6 is left" in as_user.voiceveil("data", "share", "pool", "--yes").stderr


def test_an_export_has_the_data_and_no_key_and_erase_names_who_did_not_confirm(as_user, pool):
    as_user.voiceveil("data", "export", as_user.folder / "mine.json", check=True)
    text = (as_user.folder / "mine.json").read_text()
    assert (
        len(json.loads(text)["room_answers"]) == 3
        and json.loads(text)["consents"][0]["expires"]
        and '"key"' not in text
    )
    pool.receiver.kill()
    pool.receiver.wait()
    assert "pool did not confirm" in as_user.voiceveil("data", "erase", "--yes", check=True).stdout


def as_in_a_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # tests that run in the background ignore it


def share_a_model(user):
    user.voiceveil("data", "share", "pool", "--on", check=True)
    user.voiceveil("data", "share", "pool", "--yes", check=True)


@pytest.mark.parametrize("command", [("data", "erase", "--yes"), ("link", "revoke", "pool")], ids=["erase", "revoke"])
def test_after_ctrl_c_the_same_command_still_reaches_the_receiver(as_user, pool, command):
    share_a_model(as_user)
    with pool.frozen(pool.receiver):
        interrupted = as_user.start(sys.executable, "-m", "voiceveil", *command, preexec_fn=as_in_a_terminal)
        wait_until(lambda: load_peers()["pool"].revoked, 60)
        interrupted.send_signal(signal.SIGINT)
        assert interrupted.wait(60) == 1 and "Traceback" not in as_user.log.read_text()
    assert shown(pool, "show")["held_for_others"]
    assert "was revoked" in as_user.voiceveil("data", "share", "pool", "--yes").stderr
    assert "confirms that it erased" in as_user.voiceveil(*command, check=True).stdout
    assert shown(pool, "show")["held_for_others"] == {} and load_peers() == {}


def test_at_a_terminal_the_erasing_can_wait_for_a_receiver_that_is_off(as_user, pool):
    pool.receiver.terminate()
    pool.receiver.wait()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\nn\n")
    waited = as_user.voiceveil("data", "erase", stdin=terminal)
    assert waited.returncode == 1 and "not finished" in waited.stderr and "pool did not confirm" in waited.stdout
    pool.start_receiver("--output", "none", "--listen", pool.address)
    assert "pool confirms" in as_user.voiceveil("data", "erase", "--yes", check=True).stdout


@pytest.mark.parametrize(
    "content", [None, b"", b"[]", b'{"version": 1}', b'{"version": 1, "key": "short"}', b'{"version": 1, "entry": 7}']
)
def test_erasing_mends_a_damaged_or_missing_key(as_user, content):
    note_sending("home", "a stream")
    key = vault.data_folder() / "key.json"
    key.unlink() if content is None else key.write_bytes(content)
    refused = as_user.voiceveil("data", "export")
    assert refused.returncode == 1 and "`voiceveil data erase`" in refused.stderr and not refused.stdout
    assert "no paired device was asked" in as_user.voiceveil("data", "erase", "--yes", check=True).stdout
    note_sending("work", "a stream")
    assert [each["to"] for each in shown(as_user, "show")["sent"]] == ["work"]


def test_a_damaged_budget_stops_sharing_and_nothing_else(as_user, pool):
    share_a_model(as_user)
    for content in (b"", b'{"version": 1, "spent": {"id": -9}}'):
        (vault.data_folder() / "budget.json").write_bytes(content)
        exported = as_user.voiceveil("data", "export", check=True)
        assert len(json.loads(exported.stdout)["room_answers"]) == 3 and "budget.json is damaged" in exported.stderr
        assert "No statistics are shared" in as_user.voiceveil("data", "share", "pool", "--yes").stderr


def test_a_damaged_document_hides_no_other_and_does_not_stop_the_erasing(as_user, pool):
    (vault.data_folder() / "held.vault").write_bytes(b"")
    exported = as_user.voiceveil("data", "export")
    assert exported.returncode == 1 and "held.vault is damaged" in exported.stderr
    assert len(json.loads(exported.stdout)["room_answers"]) == 3
    assert "held.vault is damaged" in as_user.voiceveil("data", "show").stdout
    assert "pool confirms" in as_user.voiceveil("data", "erase", "--yes", check=True).stdout
    assert shown(as_user, "show")["unreadable"] == []

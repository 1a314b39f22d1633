import json

import numpy as np
import pytest

from benchmarks.testbed.sound_server import Desktop
from voiceveil.app.room import tact
from voiceveil.app.room.estimate import Estimate


@pytest.fixture
def pool(as_user):
    for _ in range(3):
        tact.remember_answer(Estimate(features=tact.features_of(9, False, 0.9, 30, 0)), False, 1)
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
    assert found["headset"]["devices"] == 1 and found["headset"]["interval"] == [0, 1]
    assert np.allclose(shown(as_user, "show")["pooled_room_model"], tact.SECRET_RULE + found["room_model"]["change"])


def test_the_budget_stops_sharing_and_outlasts_erasing(as_user, pool):
    as_user.voiceveil("data", "share", "pool", "--on", check=True)
    assert [as_user.voiceveil("data", "share", "pool", "--yes").returncode for _ in range(4)] == [0, 0, 0, 1]
    assert as_user.voiceveil("data", "erase").returncode == 1 and len(shown(as_user, "show")["room_answers"]) == 3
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

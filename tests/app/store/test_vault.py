import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.testbed.sound_server import wait_until
from voiceveil.app.store import records, vault
from voiceveil.app.store.ledger import LEDGER, note_sending
from voiceveil.app.store.peers import PAIRINGS
from voiceveil.errors import UserError

STORE = "from voiceveil.app.store.ledger import note_sending\nnote_sending('home', 'a stream')\n"


def times_sent():
    return LEDGER.read().entries[0].times


def test_without_a_key_store_the_key_is_in_a_private_file(as_user):
    note_sending("home", "unmistakable")
    files = [path for path in vault.data_folder().iterdir() if path.name != "lock"]
    assert LEDGER.read().entries[0].what == "unmistakable" and len(files) == 2
    assert all(path.stat().st_mode & 0o077 == 0 and b"unmistakable" not in path.read_bytes() for path in files)


class KeyStore:
    """GNOME's keyring, on a desktop's own bus."""

    def __init__(self, desktop):
        self.desktop, self.daemon = desktop, None
        del desktop.env["PYTHON_KEYRING_BACKEND"]
        self.unlock()

    def _call(self, *arguments):
        return self.desktop.run("dbus-send", "--session", "--print-reply", *arguments).stdout

    def _runs(self):
        return "org.freedesktop.secrets" in self._call(
            "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"
        )

    def unlock(self):
        if self.daemon:
            self.daemon.terminate()
            wait_until(lambda: not self._runs())
        command = ("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
        self.daemon = self.desktop.start(*command, stdin=subprocess.PIPE)
        self.daemon.stdin.write(b"password")
        self.daemon.stdin.close()
        wait_until(self._runs)

    def _ask(self, method, argument):
        service = ("--dest=org.freedesktop.secrets", "/org/freedesktop/secrets")
        return self._call(*service, f"org.freedesktop.Secret.Service.{method}", argument)

    def lock(self):
        self._ask("Lock", "array:objpath:/org/freedesktop/secrets/collection/login")

    def has_key(self):
        return "object path" in self._ask("SearchItems", "dict:string:string:service,voiceveil")


@pytest.fixture
def key_store(pulse):
    started = KeyStore(pulse)
    pulse.run(sys.executable, "-c", STORE, check=True)
    return started


def test_with_a_key_store_no_file_has_the_key_and_its_loss_makes_no_second_one(pulse, key_store):
    assert key_store.has_key() and not json.loads((pulse.folder / "data/voiceveil/key.json").read_text())["key"]
    no_bus = pulse.env | {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={pulse.folder}/none"}
    assert "Unlock it" in pulse.run(sys.executable, "-c", STORE, env=no_bus).stderr
    shown = pulse.voiceveil("data", "show", check=True).stdout
    assert "The key is in the system's key store" in shown and shown.endswith("to home: a stream\n")


def test_erasing_waits_for_a_locked_key_store_and_then_takes_the_key_too(pulse, key_store):
    key_store.lock()
    refused = pulse.voiceveil("data", "erase", "--yes")
    assert refused.returncode == 1 and "Nothing was erased" in refused.stderr and not refused.stdout
    key_store.unlock()
    assert "a stream" in pulse.voiceveil("data", "show").stdout
    assert "Erased on this device" in pulse.voiceveil("data", "erase", "--yes", check=True).stdout
    assert not key_store.has_key()


def test_erasing_by_force_says_that_the_key_stays(pulse, key_store):
    key_store.lock()
    said = pulse.voiceveil("data", "erase", "--yes", "--force", check=True).stdout
    assert "The key is still in the system's key store" in said and "no paired device was asked" in said
    assert key_store.has_key() and {each.name for each in (pulse.folder / "data/voiceveil").iterdir()} <= {"lock"}


def test_a_key_store_that_locks_during_the_erasing_is_asked_again(pulse, key_store):
    key_store.lock()
    halfway = pulse.run(sys.executable, "-c", "from voiceveil.app.store import vault; vault.erase()")
    assert "kept their key" in halfway.stderr and key_store.has_key()
    key_store.unlock()
    pulse.voiceveil("data", "erase", "--yes", check=True)
    assert not key_store.has_key()


def test_a_crash_in_the_middle_of_a_write_loses_nothing(as_user):
    as_user.run(sys.executable, "-c", STORE, check=True)
    crashing = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)\n" + STORE
    assert as_user.run(sys.executable, "-c", crashing).returncode == -9 and times_sent() == 1


def test_writers_at_once_lose_nothing(as_user):
    writers = [as_user.start(sys.executable, "-c", STORE * 10) for _ in range(3)]
    assert not any(writer.wait() for writer in writers) and times_sent() == 30


@pytest.mark.parametrize("name", ["ledger.vault", "key.json"])
def test_a_damaged_file_is_named_and_left_alone(as_user, name):
    note_sending("home", "a stream")
    path = vault.data_folder() / name
    path.write_bytes(damaged := path.read_bytes()[:-9])
    with pytest.raises(UserError, match=f"{name} is damaged"):
        note_sending("home", "a stream")
    assert path.read_bytes() == damaged


def test_a_file_of_a_later_version_asks_for_an_upgrade(tmp_path):
    with pytest.raises(UserError, match="Upgrade voiceveil"):
        LEDGER.format.decode(b'{"version": 99}', tmp_path, "")


FIELDS = st.sampled_from(["peers", "keys", "voiceprints", "entries", "key", "encrypted", "ciphertext", "name"])
ANY_JSON = st.recursive(st.none() | st.integers() | st.text(max_size=4), lambda each: st.dictionaries(FIELDS, each))


@pytest.mark.parametrize("document", [LEDGER, PAIRINGS, records.ENROLLMENTS, records.HELD], ids=lambda each: each.name)
@given(st.dictionaries(FIELDS, ANY_JSON), st.sampled_from([1, 2, 1.5, "1", None]))
def test_any_content_is_a_record_that_can_be_stored_again_or_a_clear_error(document, fields, version):
    try:
        record = document.format.decode(json.dumps(fields | {"version": version}).encode(), "FILE", "")
    except UserError as error:
        assert str(error).startswith("FILE")
    else:
        assert document.format.decode(document.format.encode(record), "FILE", "") == record

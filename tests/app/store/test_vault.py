import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.testbed.sound_server import wait_until
from voiceveil.app.store import vault

STORE = "from voiceveil.app.store import vault\nwith vault.editing('room') as d: d['n'] = d.get('n', 0) + 1\n"
SHOW = "from voiceveil.app.store import vault; print(vault.read('room'), vault.key_place())"


def test_without_a_key_store_the_key_is_in_a_private_file(as_user):
    with vault.editing("room") as document:
        document["answer"] = "unmistakable"
    files = [path for path in vault.data_folder().iterdir() if path.name != "lock"]
    assert vault.read("room") == {"answer": "unmistakable"} and len(files) == 2
    assert all(path.stat().st_mode & 0o077 == 0 and b"unmistakable" not in path.read_bytes() for path in files)


def test_with_a_key_store_no_file_has_the_key_and_its_loss_makes_no_second_one(pulse):
    del pulse.env["PYTHON_KEYRING_BACKEND"]
    store = pulse.start(
        "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets", stdin=subprocess.PIPE
    )
    store.stdin.write(b"password")
    store.stdin.close()
    names = (
        "dbus-send",
        "--session",
        "--print-reply",
        "--dest=org.freedesktop.DBus",
        "/",
        "org.freedesktop.DBus.ListNames",
    )
    wait_until(lambda: "org.freedesktop.secrets" in pulse.run(*names).stdout)
    pulse.run(sys.executable, "-c", STORE, check=True)
    assert pulse.run(sys.executable, "-c", SHOW).stdout == "{'n': 1} the system's key store\n"
    assert '"key"' not in (pulse.folder / "data/voiceveil/key.json").read_text()
    away = pulse.run(
        sys.executable, "-c", STORE, env=pulse.env | {"DBUS_SESSION_BUS_ADDRESS": "unix:path=/nonexistent"}
    )
    assert "Unlock it" in away.stderr and "{'n': 1}" in pulse.run(sys.executable, "-c", SHOW).stdout


def test_a_crash_in_the_middle_of_a_write_loses_nothing(as_user):
    as_user.run(sys.executable, "-c", STORE, check=True)
    crashing = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)\n" + STORE
    assert as_user.run(sys.executable, "-c", crashing).returncode == -9 and vault.read("room") == {"n": 1}


def test_writers_at_once_lose_nothing(as_user):
    writers = [as_user.start(sys.executable, "-c", STORE * 10) for _ in range(3)]
    assert not any(writer.wait() for writer in writers) and vault.read("room") == {"n": 30}


@pytest.mark.parametrize("name", ["room.vault", "key.json"])
def test_a_damaged_file_is_named_and_left_alone(as_user, name):
    as_user.run(sys.executable, "-c", STORE, check=True)
    path = Path(vault.data_folder(), name)
    path.write_bytes(damaged := path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{name} is damaged"), vault.editing("room"):
        pass
    assert path.read_bytes() == damaged

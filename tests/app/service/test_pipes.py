"""The service between two pipes, with no sound server."""

import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import voiceveil
from benchmarks.testbed.sound_server import wait_until
from tests.speech import RATE
from voiceveil.app.control import client
from voiceveil.app.store.aliases import draw_seed, resolve_voice
from voiceveil.app.store.folders import runtime_folder

PIPES = ("--input", "-", "--output", "-")
# An alias keeps its draw, so its samples can be foretold.
ALIAS = "alias:owl"
pytestmark = pytest.mark.real_draws


def pcm(audio):
    return np.rint(audio * 32768).astype("<i2").tobytes()


def expected(speech):
    stream = voiceveil.Filter(RATE, voice=resolve_voice(ALIAS), seed=draw_seed(ALIAS))
    return pcm(stream.process(np.pad(speech, (0, stream.delay_samples))))


def send(data):
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(client.address())
        channel.sendall(data)
        return json.loads(channel.makefile().readline())


@pytest.fixture
def service(as_user):
    with (as_user.folder / "out.raw").open("wb") as output:
        return as_user.start_filter(*PIPES, "--voice", ALIAS, state="no_input", stdin=subprocess.PIPE, stdout=output)


def test_raw_pcm_comes_out_as_the_library_gives_it_with_its_last_words(as_user, speech):
    result = as_user.voiceveil("run", *PIPES, "--voice", ALIAS, input=pcm(speech), text=False)
    assert result.returncode == 0 and result.stdout == expected(speech)


def test_the_service_opens_no_network_connection_and_writes_only_its_lock(bare, speech):
    voiceveil.Filter(RATE, "mask")  # so that numba's cache is written already
    # onnxruntime keeps its telemetry off when it sees a CI's variables, so only plain ones may stay.
    env = {name: value for name, value in bare.env.items() if name.startswith(("XDG_", "PATH", "HOME"))}
    trace, command = bare.folder / "trace", [sys.executable, "-B", "-m", "voiceveil", "run", *PIPES]
    options = {"input": pcm(speech), "text": False, "env": env, "check": True}
    bare.run("strace", "-f", "--seccomp-bpf", "-e", "trace=socket,openat,creat", "-o", trace, *command, **options)
    calls = trace.read_text().splitlines()
    assert any("AF_UNIX" in call for call in calls) and not any("AF_INET" in call for call in calls)
    # numba probes its cache folder with a nameless file.
    written = {call.split('"')[1] for call in calls if "O_CREAT" in call and "__pycache__" not in call}
    assert {Path(path).name for path in written} == {"service.lock"}


def test_only_the_user_can_reach_the_socket(service):
    assert Path(client.address()).stat().st_mode & 0o077 == 0
    assert runtime_folder().stat().st_mode & 0o077 == 0


def test_bad_and_flooding_clients_are_refused_and_leave_the_audio_alone(as_user, service, speech):
    feeder = threading.Thread(target=lambda: (service.stdin.write(pcm(speech)), service.stdin.flush()))
    feeder.start()
    bad = [b"\xff\x00\n", b"[]\n", b"7\n", b"[" * 1000 + b"\n", b"x" * 5000, b"", b'{"command": "bypass"}\n']
    for request in [*bad, b'{"command": "level", "value": ["mask"]}\n', *[b"?\n"] * 200]:
        assert "error" in send(request)
    subscribers = [socket.socket(socket.AF_UNIX) for _ in range(20)]
    for channel in subscribers:
        channel.connect(client.address())
        channel.sendall(b'{"command": "subscribe"}\n')
    assert sum(b'"error"' in channel.recv(999) for channel in subscribers) == 4
    assert send(b'{"command": "status"}\n')["level"] == "veil"
    feeder.join()
    service.stdin.close()
    assert service.wait(30) == 0 and (as_user.folder / "out.raw").read_bytes() == expected(speech)


def test_muting_works_even_if_the_settings_file_has_been_spoiled(as_user, service):
    (as_user.folder / "config/voiceveil").mkdir(parents=True)
    (as_user.folder / "config/voiceveil/settings.toml").write_text("level = ")
    assert "a restart will forget" in as_user.voiceveil("toggle").stderr
    assert as_user.status()["state"] == "muted"


def test_systemd_hears_that_the_service_is_ready_and_alive(bare):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(bare.folder / "notify"))
        systemd.settimeout(60)
        env = bare.env | {"NOTIFY_SOCKET": str(bare.folder / "notify")}
        bare.start(sys.executable, "-m", "voiceveil", "run", *PIPES, stdin=subprocess.PIPE, env=env)
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]


def test_a_reader_that_leaves_ends_the_service_quietly(bare):
    with Path("/dev/zero").open("rb") as zeros:
        service = bare.start(sys.executable, "-m", "voiceveil", "run", *PIPES, stdin=zeros, stdout=subprocess.PIPE)
    service.stdout.read(100)
    service.stdout.close()
    wait_until(lambda: service.poll() is not None)
    assert service.returncode == 0 and "Traceback" not in bare.log.read_text()


@pytest.mark.parametrize("command", [["toggle"], ["stop"], ["level", "mute"]])
def test_commands_say_so_when_nothing_runs(bare, command):
    result = bare.voiceveil(*command)
    assert result.returncode == 1 and "not running" in result.stderr

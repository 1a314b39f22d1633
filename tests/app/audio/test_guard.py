"""The guard on real sound servers. No filter runs, so any sound that an app gets is a leak."""

import shlex
import sys
import time

import numpy as np
import pytest

from benchmarks.live import leaks
from benchmarks.testbed.sound_server import RATE_HZ, wait_until
from tests.app.servers import on_each_kind_of_server, on_newer_pipewire, on_pipewire
from voiceveil.app.store.allowed_apps import allowed_apps, set_allowed

NOISE = np.random.default_rng(0).normal(0, 0.1, RATE_HZ // 4)


def name_of(mishap):
    return mishap.__name__


def hears_the_microphone(desktop, app):
    app.forget()
    desktop.play(NOISE)
    assert len(app.samples())
    return app.samples().any()


def becomes_default(desktop, source):
    wait_until(lambda: desktop.run("pactl", "get-default-source").stdout.strip() == source)


def config_files(desktop):
    folders = (desktop.folder / "config", desktop.folder / "data")
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if path.parent.name != "voiceveil" and path.name != "cookie"}


@pytest.mark.parametrize("mishap", leaks.PREVENTED, ids=name_of)
def test_the_server_itself_prevents_the_leak_while_the_guard_is_frozen(desktop, mishap):
    desktop.start_guard()
    assert mishap(desktop) == 0


@pytest.mark.parametrize("mishap", leaks.ANSWERED, ids=name_of)
def test_the_guard_ends_the_leak(desktop, mishap):
    if not leaks.can_happen(mishap, desktop.kind):
        pytest.skip("Only PipeWire has links that are made by hand.")
    desktop.start_guard()
    # A busy machine slows the guard. A leak that it does not end at all is a TimeoutError.
    assert mishap(desktop) < 2000


def test_the_measure_of_leaks_fails_when_nothing_ends_one(pulse, monkeypatch):
    pulse.start_guard()
    monkeypatch.setattr(leaks, "wait_until", lambda condition: wait_until(condition, 3))
    with pulse.frozen(pulse.guard()), pytest.raises(TimeoutError):
        leaks.app_names_the_microphone(pulse)


@on_newer_pipewire
def test_after_a_login_wireplumber_itself_gives_the_real_microphone_to_allowed_apps_alone(desktop):
    desktop.start_guard()
    desktop.voiceveil("allow", "tuner", check=True)
    desktop.restart_server()
    wait_until(lambda: "tuner" in desktop.run("pw-metadata").stdout)
    with desktop.frozen(desktop.guard()):
        apps = [desktop.record("mic"), desktop.record("mic", name="Stubborn", pinned=True)]
        assert hears_the_microphone(desktop, desktop.record("mic", name="Tuner"))
    assert not any(app.samples().any() for app in apps)


@on_each_kind_of_server
def test_an_allowed_app_hears_the_real_voice_and_is_listed_until_it_is_removed(desktop):
    desktop.start_guard()
    assert "tuner" in desktop.voiceveil("allow", "tuner").stdout
    tuner, on_default = desktop.record("mic", name="Tuner"), desktop.record(name="Tuner")
    assert hears_the_microphone(desktop, tuner) and not on_default.samples().any()
    status = desktop.status()
    assert (status["allowed_apps"], status["allowed_listeners"], status["raw_listeners"]) == (["tuner"], ["Tuner"], [])
    assert "Tuner hears your real voice" in desktop.voiceveil("status").stdout
    desktop.voiceveil("allow", "--remove", "TUNER", check=True)
    wait_until(lambda: desktop.status()["listeners"] == ["Tuner", "Tuner"])
    assert not hears_the_microphone(desktop, tuner)


def test_an_app_that_does_not_move_is_muted_until_the_release(desktop):
    notices = desktop.collect_notices()
    desktop.start_guard()
    app = desktop.record("mic", name="<b>Stubborn", pinned=True)
    wait_until(lambda: desktop.status()["silenced_listeners"] == ["<b>Stubborn"])
    wait_until(lambda: "voiceveil allow '&lt;b&gt;Stubborn'" in notices.read_text())
    assert "Stubborn" in desktop.voiceveil("release").stderr and not hears_the_microphone(desktop, app)
    desktop.voiceveil("release", "--force", check=True)
    assert hears_the_microphone(desktop, app)


def test_the_status_tells_of_each_way_round_a_frozen_guard(desktop):
    desktop.start_guard()
    with desktop.frozen(desktop.guard()):
        desktop.record("speakers.monitor", name="Screen share")
        desktop.record(name="Call")
        wait_until(lambda: desktop.status()["listeners"] == ["Call"])
        assert desktop.status()["raw_listeners"] == []
        desktop.pactl("load-module", "module-loopback", "source=mic", "sink=speakers")
        wait_until(lambda: desktop.status()["raw_listeners"] == ["Screen share"])
        if desktop.kind != "pulse":
            desktop.run("pw-link", "mic:capture_FL", "Call:input_MONO", check=True)
            wait_until(lambda: desktop.status()["raw_listeners"] == ["Call", "Screen share"])
        assert "silence" not in desktop.voiceveil("status").stdout
        assert "Screen share" in desktop.voiceveil("reroute").stdout
    assert desktop.status()["raw_listeners"] == []


@on_pipewire
def test_a_microphone_that_is_linked_into_the_feed_is_reported_and_cut_off(desktop):
    desktop.start_guard()
    app = desktop.record()
    with desktop.frozen(desktop.guard()):
        desktop.run("pw-link", "mic:capture_FL", "voiceveil_feed:playback_MONO", check=True)
        assert hears_the_microphone(desktop, app)
        status = desktop.status()
        assert (status["raw_listeners"], status["intruders"]) == (["Calling app"], ["mic"])
    wait_until(lambda: not desktop.status()["intruders"])
    assert not hears_the_microphone(desktop, app)


def test_a_call_that_starts_while_no_filter_runs_brings_a_notice(pulse):
    def is_told():
        pulse.record()
        time.sleep(1)
        return "Calling app hears silence until `voiceveil run`" in notices.read_text()

    notices = pulse.collect_notices()
    pulse.start_guard()
    wait_until(is_told)


@pytest.mark.parametrize(
    "damage", [b"", b"[]", b'{"version": 1, "apps": "Tuner"}', b'{"version": 2, "apps": ["Tuner"]}']
)
def test_a_list_of_allowed_apps_that_cannot_be_read_allows_none(as_user, damage):
    set_allowed("Tuner", True)
    assert allowed_apps() == ["Tuner"]
    (as_user.folder / "config/voiceveil/allowed-apps.json").write_bytes(damage)
    assert allowed_apps() == []


def test_release_works_without_libpulse(bare):
    program = "import sys; sys.modules['pulsectl'] = None; from voiceveil.app.audio import guard_control"
    assert bare.run(sys.executable, "-c", program).returncode == 0
    assert "no virtual microphone" in bare.voiceveil("release").stdout


def test_the_feed_cannot_be_made_the_default_output(desktop):
    desktop.start_guard()
    desktop.pactl("set-default-sink", "voiceveil_feed")
    wait_until(lambda: not desktop.pactl("get-default-sink").startswith("voiceveil"))
    for module in ("source_name=mic", "sink_name=room", "sink_name=speakers"):
        desktop.unload(module)
    wait_until(lambda: desktop.pactl("get-default-sink") in ("voiceveil_silence_feed", "auto_null"))
    desktop.pactl("load-module", "module-null-sink", "sink_name=headphones")
    wait_until(lambda: desktop.pactl("get-default-sink") == "headphones")


def test_release_undoes_everything_even_with_a_frozen_guard_and_bad_settings(desktop):
    before = config_files(desktop)
    desktop.start_guard()
    assert config_files(desktop) != before
    desktop.restart_server()
    becomes_default(desktop, "voiceveil")
    desktop.configure(level="vail")
    with desktop.frozen(guard := desktop.guard()):
        assert "Released" in desktop.voiceveil("release").stdout
    assert not guard.is_alive() and config_files(desktop) == before
    assert "voiceveil" not in desktop.pactl("list", "short")
    assert hears_the_microphone(desktop, desktop.record())


def test_the_desktop_starts_the_guard_at_the_next_login(desktop):
    desktop.start_guard()
    desktop.guard().kill()
    desktop.restart_server()
    becomes_default(desktop, "voiceveil_silence")
    app = desktop.record()
    entry = (desktop.folder / "config/autostart/voiceveil-guard.desktop").read_text()
    desktop.start(*shlex.split(next(line[5:] for line in entry.splitlines() if line.startswith("Exec="))))
    wait_until(lambda: desktop.status()["listeners"] and desktop.pactl("get-default-source") == "voiceveil")
    assert not hears_the_microphone(desktop, app)
    desktop.play(NOISE, "voiceveil_silence_feed")
    assert not app.samples().any()


@on_pipewire
def test_the_devices_that_the_last_version_left_behind_are_replaced_without_a_leak(desktop):
    standby = "sink_name=voiceveil_silence media.class=Audio/Source/Virtual sink_properties=priority.session=30000"
    desktop.pactl("load-module", "module-null-sink", standby)
    desktop.pactl("load-module", "module-null-sink", "sink_name=voiceveil_feed", "channel_map=mono")
    desktop.pactl("load-module", "module-remap-source", "source_name=voiceveil", "master=voiceveil_feed.monitor")
    wait_until(lambda: desktop.run("pactl", "set-default-source", "voiceveil").returncode == 0)
    app = desktop.record("voiceveil")
    desktop.start_playing(np.tile(NOISE, 100))
    desktop.start_guard()
    wait_until(lambda: "sink_name=voiceveil" not in desktop.pactl("list", "short", "modules"))
    becomes_default(desktop, "voiceveil")
    wait_until(lambda: desktop.status()["listeners"] == ["Calling app"])
    assert not app.samples().any()
    desktop.voiceveil("release", "--force", check=True)
    becomes_default(desktop, "mic")


def test_the_guard_loads_no_model_and_no_numerical_library(bare):
    probe = "import sys, voiceveil.app.audio.guard; print(*sys.modules)"
    loaded = bare.run(sys.executable, "-c", probe, check=True).stdout.split()
    assert "pulsectl" in loaded and not {"numpy", "onnxruntime", "numba", "tomlkit"} & set(loaded)

"""The service on real PulseAudio and PipeWire servers, heard as a calling app hears it."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from benchmarks.measures.signals import delay_ms
from benchmarks.testbed.sound_server import wait_until
from tests.speech import RATE, holds_raw_voice, is_veiled_speech, pitch_hz, words_found


def hears(desktop, app, speech):
    app.forget()
    desktop.play(speech)
    return app.samples()


def test_an_app_on_the_default_microphone_hears_the_words_and_not_the_voice(desktop, speech):
    before = desktop.record()
    assert holds_raw_voice(hears(desktop, before, speech))
    before.process.kill()
    desktop.start_filter()
    app = desktop.record()
    # A busy machine may drop blocks, which costs words but must never cost privacy.
    for _ in range(4):
        heard = hears(desktop, app, speech)
        assert not holds_raw_voice(heard)
        if (found := words_found(heard)) >= 0.6:
            break
    assert found >= 0.6
    status = desktop.status()
    assert (status["input"], status["level"], status["voice"], status["raw_listeners"]) == (
        "mic",
        "veil",
        "neutral",
        [],
    )
    assert status["latency_ms"] > 100 and status["load"] > 0


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_stopped_filter_gives_exact_silence_until_it_is_released(desktop, speech, end):
    service = desktop.start_filter()
    app = desktop.record()
    if end == "stop":
        assert "voiceveil release" in desktop.voiceveil("stop").stdout
        assert service.wait(10) == 0 and "voiceveil release" in desktop.log.read_text()
    else:
        service.kill()
        service.wait()
    assert desktop.status()["state"] == "stopped"
    heard = hears(desktop, app, speech[:RATE])
    assert len(heard) > RATE and not heard.any()

    refusal = desktop.voiceveil("release")
    assert refusal.returncode == 1 and "Calling app" in refusal.stderr
    app.process.kill()
    wait_until(lambda: desktop.voiceveil("release").returncode == 0)
    assert desktop.pactl("get-default-source") == "mic"
    assert "voiceveil" not in desktop.pactl("list", "short", "modules")


def test_a_frozen_filter_is_silent_says_so_and_drops_what_it_missed(desktop, speech):
    service = desktop.start_filter()
    app = desktop.record()
    with desktop.frozen(service):
        assert desktop.status()["state"] == "failed"
        assert not hears(desktop, app, speech[: 2 * RATE]).any()
    assert desktop.wait_for("protecting")["dropouts"] > 0
    assert not app.samples().any()
    assert is_veiled_speech(hears(desktop, app, speech))


def test_the_delay_returns_to_normal_after_the_computer_sleeps(pulse, speech):
    pulse.start_filter()
    with pulse.frozen():
        time.sleep(3)
    app, room = pulse.record(), pulse.record("room.monitor")
    pulse.wait_for("protecting")
    pulse.play(speech)
    with pulse.frozen():
        heard, said = app.samples()[-4 * RATE :], room.samples()[-4 * RATE :]
    assert is_veiled_speech(heard) and delay_ms(said, heard, RATE, 3500) < 400


def test_an_unplugged_microphone_comes_back_by_itself_at_another_rate(desktop, speech):
    desktop.start_filter("--input", "mic")
    app = desktop.record()
    desktop.unload("source_name=mic")
    assert "mic" in desktop.wait_for("no_input")["problem"]
    assert not hears(desktop, app, speech[:RATE]).any()
    desktop.plug_in("mic", "rate=22050")
    desktop.wait_for("protecting")
    assert is_veiled_speech(hears(desktop, app, speech))


def test_a_new_default_microphone_becomes_the_input_and_the_default_is_taken_back(desktop, speech):
    desktop.start_filter()
    app = desktop.record()
    desktop.plug_in("headset")
    desktop.pactl("set-default-source", "headset")
    desktop.pactl("set-default-sink", "room")
    wait_until(lambda: desktop.status()["input"] == "headset")
    desktop.wait_for("protecting")
    assert desktop.pactl("get-default-source") == "voiceveil"
    assert is_veiled_speech(hears(desktop, app, speech))


@pytest.mark.parametrize("module", ["source_name=voiceveil", "sink_name=voiceveil_feed"])
def test_unloading_the_virtual_microphone_leaks_nothing_even_while_the_filter_cannot_act(desktop, speech, module):
    service = desktop.start_filter()
    apps = [desktop.record(), desktop.record("voiceveil")]
    loudspeaker = desktop.record("speakers.monitor")
    with desktop.frozen(service):
        desktop.unload(module)
        desktop.play(speech[: 2 * RATE])
    assert not any(app.samples().any() for app in apps)
    wait_until(lambda: desktop.pactl("get-default-source") == "voiceveil")
    desktop.wait_for("protecting")
    desktop.play(speech)
    assert all(is_veiled_speech(app.samples()) for app in apps)
    assert not loudspeaker.samples().any()


def test_the_filter_comes_back_after_the_sound_server_restarts(desktop, speech):
    desktop.start_filter()
    desktop.stop_server()
    assert "sound server" in desktop.wait_for("failed")["problem"]
    desktop.start_server()
    wait_until(lambda: desktop.pactl("get-default-source") == "voiceveil")
    desktop.wait_for("protecting")
    assert is_veiled_speech(hears(desktop, desktop.record(), speech))


FAULTY_MODEL = """
import pathlib, sys, time
from voiceveil.app.cli import main
from voiceveil.models.runtime import StreamingModel
step, flag, fault = StreamingModel.step, pathlib.Path(sys.argv.pop()), sys.argv.pop()
StreamingModel.step = lambda model, values: eval(fault) if flag.exists() else step(model, values)
main()
"""


@pytest.mark.parametrize("fault", ["1 / 0", "step(model, values) * 1e999", "time.sleep(0.05) or step(model, values)"])
def test_a_model_that_raises_gives_nan_or_runs_late_is_silent_and_reported(desktop, speech, fault):
    flag = desktop.folder / "flag"
    desktop.start(sys.executable, "-c", FAULTY_MODEL, "run", fault, flag)
    desktop.wait_for("protecting")
    app = desktop.record()
    flag.touch()
    desktop.wait_for("failed")
    assert not hears(desktop, app, speech[:RATE]).any() and desktop.status()["state"] == "failed"
    flag.unlink()
    desktop.wait_for("protecting")
    assert is_veiled_speech(hears(desktop, app, speech[: 2 * RATE]))


def test_release_gives_the_default_back_to_the_microphone_that_had_it(desktop):
    desktop.plug_in("headset")
    desktop.pactl("set-default-source", "headset")
    wait_until(lambda: desktop.pactl("get-default-source") == "headset")
    desktop.start_filter("--input", "mic")
    desktop.voiceveil("release", check=True)
    assert desktop.pactl("get-default-source") == "headset" and desktop.status()["state"] == "stopped"


def test_an_overloaded_machine_leaks_nothing(desktop, speech):
    service = desktop.start_filter()
    app = desktop.record()
    burners = [desktop.start("sh", "-c", "while :; do :; done") for _ in range(12 * len(os.sched_getaffinity(0)))]
    assert not holds_raw_voice(hears(desktop, app, speech))
    for burner in burners:
        burner.kill()
    assert service.poll() is None
    desktop.wait_for("protecting")


def test_an_app_on_the_real_microphone_is_named_and_can_be_moved(desktop, speech):
    desktop.start_filter()
    app = desktop.record("mic", name="Nosy <b>app")
    assert desktop.wait_for("exposed")["raw_listeners"] == ["Nosy <b>app"]
    assert "Exposed" in wait_until(lambda: "Nosy" in (log := desktop.log.read_text()) and log)
    assert desktop.voiceveil("reroute").returncode == 0
    desktop.wait_for("protecting")
    assert is_veiled_speech(hears(desktop, app, speech))


def test_levels_change_live_and_a_restart_stays_muted(pulse, speech):
    service = pulse.start_filter()
    app = pulse.record()
    follower = pulse.start(sys.executable, "-m", "voiceveil", "status", "--json", "--follow", stdout=subprocess.PIPE)
    assert json.loads(follower.stdout.readline())["level"] == "veil"
    pulse.voiceveil("level", "mask", check=True)
    assert holds_raw_voice(hears(pulse, app, speech))
    pulse.voiceveil("toggle", check=True)
    assert not hears(pulse, app, speech[:RATE]).any()
    service.kill()
    changes = [json.loads(line) for line in follower.stdout]
    assert "mask" in [change["level"] for change in changes] and changes[-1]["state"] == "stopped"

    pulse.start_filter("--level", "veil", state="muted")
    assert not hears(pulse, app, speech[:RATE]).any()
    pulse.voiceveil("toggle", check=True)
    assert is_veiled_speech(hears(pulse, app, speech))


def test_the_voice_changes_live_and_is_stored(pulse, speech):
    pulse.start_filter()
    app = pulse.record()
    pulse.voiceveil("voice", "male", check=True)
    assert pitch_hz(hears(pulse, app, speech)) < 135
    pulse.voiceveil("stop", check=True)
    pulse.start_filter()
    assert pulse.status()["voice"] == "male"


def test_each_change_is_announced_on_the_desktop_as_plain_text(pulse):
    notices, program = pulse.folder / "notices", pulse.folder / "notify-send"
    program.write_text(f'#!/bin/sh\necho "$@" >> {notices}')
    program.chmod(0o755)
    notices.touch()
    pulse.start_filter(env=pulse.env | {"PATH": f"{pulse.folder}:{pulse.env['PATH']}"})
    wait_until(lambda: "Protecting" in pulse.log.read_text())
    pulse.voiceveil("level", "mask", check=True)
    pulse.record("mic", name="<b>app")
    wait_until(lambda: "&lt;b&gt;app" in notices.read_text())
    pulse.voiceveil("stop", check=True)
    wait_until(lambda: all(word in notices.read_text() for word in ("Weakly", "Stopped")))


def test_a_second_service_is_refused_and_the_first_goes_on(desktop, speech):
    desktop.start_filter()
    second = desktop.voiceveil("run", "--level", "mask")
    assert second.returncode == 1 and "running already" in second.stderr
    assert is_veiled_speech(hears(desktop, desktop.record(), speech))


@pytest.mark.parametrize("name", ["Yeti", "voiceveil"])
def test_a_microphone_that_is_not_there_is_refused_before_anything_changes(pulse, name):
    result = pulse.voiceveil("run", "--input", name)
    assert result.returncode == 1 and f"No microphone is named '{name}'. Found: mic" in result.stderr
    assert pulse.pactl("get-default-source") == "mic"


def test_the_microphone_can_go_to_stdout_without_a_virtual_microphone(desktop, speech):
    with (desktop.folder / "out.raw").open("wb") as output:
        desktop.start_filter("--output", "-", stdout=output)
    desktop.play(speech)
    assert is_veiled_speech(np.fromfile(desktop.folder / "out.raw", "<i2") / 32768)
    assert desktop.pactl("get-default-source") == "mic"


def test_stdin_can_feed_the_virtual_microphone_at_its_own_pace(pulse, speech):
    service = pulse.start_filter("--input", "-", state="no_input", stdin=subprocess.PIPE)
    app = pulse.record()
    service.communicate((speech * 32767).astype("<i2").tobytes())
    assert service.returncode == 0 and is_veiled_speech(app.samples())
    assert np.ptp(np.flatnonzero(app.samples())) > 2.5 * RATE


@pytest.mark.parametrize("cancel", [True, False])
def test_the_other_side_of_a_call_on_loudspeakers_is_not_spoken_again(pulse, speech, cancel):
    (pulse.folder / "config/voiceveil").mkdir(parents=True)
    (pulse.folder / "config/voiceveil/settings.toml").write_text(f"echo_cancel = {str(cancel).lower()}")
    pulse.pactl(
        "load-module", "module-loopback", "source=speakers.monitor", "sink=room", "latency_msec=60", "adjust_time=0"
    )
    pulse.start_filter()
    app = pulse.record()
    pulse.play(np.tile(speech, 3), "speakers")
    assert (np.mean(np.abs(app.samples()[-4 * RATE :]) > 0.003) < 0.15) == cancel


def test_doctor_passes_changes_nothing_and_finds_a_muted_virtual_microphone(desktop):
    result = desktop.voiceveil("doctor")
    assert result.returncode == 0 and "test tone came through" in result.stdout, result.stdout
    assert desktop.pactl("get-default-source") == "mic" and "voiceveil" not in desktop.pactl("list", "short", "modules")
    assert "  mic" in desktop.voiceveil("devices").stdout
    desktop.start_filter()
    desktop.pactl("set-source-mute", "voiceveil", "1")
    result = desktop.voiceveil("doctor")
    assert result.returncode == 1 and "FAIL  virtual microphone" in result.stdout and "unmute" in result.stdout

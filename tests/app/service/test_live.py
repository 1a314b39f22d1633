"""The service on real PulseAudio and PipeWire servers, heard as a calling app hears it."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from benchmarks.measures.signals import delay_ms
from benchmarks.testbed.sound_server import wait_until
from tests.app.hearing import TRIES, hears, hears_other_voice
from tests.app.servers import on_each_kind_of_server, on_newer_pipewire
from tests.speech import RATE, SENTENCES, holds_raw_voice, is_veiled_speech, pitch_hz, reading, words_found
from voiceveil.app.control.status import State, Status

FAULTY_MODEL = """
import pathlib, sys, time
from voiceveil.app.cli import main
from voiceveil.models.runtime import StreamingModel
step, flag, fault = StreamingModel.step, pathlib.Path(sys.argv.pop()), sys.argv.pop()
StreamingModel.step = lambda model, values: eval(fault) if flag.exists() else step(model, values)
main()
"""


def start_faulty(desktop, fault):
    """The model has the fault for as long as the file that this gives exists."""
    flag = desktop.folder / "flag"
    desktop.start(sys.executable, "-c", FAULTY_MODEL, "run", fault, flag)
    desktop.wait_for("protecting")
    return flag


def reports(desktop, words):
    return wait_until(lambda: words in Status.from_json(desktop.ask("status")).sentence(), 90)


def test_an_app_on_the_default_microphone_hears_the_words_and_not_the_voice(desktop, speech):
    app = desktop.record()
    assert holds_raw_voice(hears(desktop, app, speech))
    desktop.start_filter()
    # This process can't seed the filter's draw. Over many draws, 0.53 to 0.89 of this sentence is found.
    longer = reading("0920")
    assert hears_other_voice(desktop, app, longer, lambda heard: words_found(heard, SENTENCES["0920"]) >= 0.4)
    status = desktop.wait_for("protecting")
    assert (status["input"], status["level"], status["voice"]) == ("mic", "veil", "neutral")
    assert (status["listeners"], status["raw_listeners"]) == (["Calling app"], [])
    assert status["latency_ms"] > 100 and status["load"] > 0

    nosy = desktop.record("mic", name="Nosy")
    wait_until(lambda: desktop.ask("status").get("listeners") == ["Calling app", "Nosy"])
    assert hears_other_voice(desktop, nosy, speech)


@on_each_kind_of_server
def test_a_stopped_filter_gives_exact_silence_until_it_is_released(desktop, speech):
    desktop.plug_in("headset")
    desktop.pactl("set-default-source", "headset")
    wait_until(lambda: desktop.pactl("get-default-source") == "headset")
    service = desktop.start_filter("--input", "mic")
    app = desktop.record()
    assert "voiceveil release" in desktop.voiceveil("stop").stdout
    assert service.wait(30) == 0 and "voiceveil release" in desktop.log.read_text()
    heard = hears(desktop, app, speech[:RATE])
    assert len(heard) and not heard.any()
    assert desktop.status()["state"] == "stopped" and desktop.guard().is_alive() and not desktop.supervised_filter()

    refusal = desktop.voiceveil("release")
    assert refusal.returncode == 1 and "Calling app" in refusal.stderr
    app.process.kill()
    wait_until(lambda: desktop.voiceveil("release").returncode == 0)
    assert desktop.pactl("get-default-source") == "headset" and "voiceveil" not in desktop.pactl("list", "short")


def test_a_killed_filter_comes_back_as_it_was_and_a_new_default_leaks_nothing_meanwhile(desktop, speech):
    notices = desktop.collect_notices()
    service = desktop.start_filter("--level", "mask", "--voice", "male")
    desktop.ask("level", "veil")
    apps = [desktop.record(), desktop.record("voiceveil")]
    time.sleep(1)
    with desktop.frozen(desktop.guard()):
        service.kill()
        desktop.plug_in("headset")
        desktop.pactl("set-default-source", "headset")
        assert "started again" in desktop.status()["problem"]
        desktop.play(speech[:RATE])
    status = desktop.wait_for("protecting")
    assert (status["level"], status["voice"], status["input"]) == ("veil", "male", "headset")
    assert not any(app.samples().any() for app in apps) and "started again" in notices.read_text()
    assert hears_other_voice(desktop, apps[1], speech)


def test_a_frozen_filter_is_silent_says_so_and_drops_what_it_missed(pulse, speech):
    service = pulse.start_filter()
    app = pulse.record()
    with pulse.frozen(service, pulse.guard()):
        status = pulse.status()
        assert (status["state"], status["listeners"]) == ("failed", ["Calling app"])
        assert not hears(pulse, app, speech[: 2 * RATE]).any()
        nosy = pulse.record("mic", name="Nosy")
        status = pulse.status()
        assert (status["state"], status["raw_listeners"]) == ("exposed", ["Nosy"])
        nosy.process.kill()
    assert pulse.wait_for("protecting")["dropouts"] > 0
    assert not app.samples().any()
    assert hears_other_voice(pulse, app, speech)


def test_the_guard_and_the_filter_replace_each_other_until_the_release(pulse):
    service = pulse.start_filter()
    (first_guard := pulse.guard()).kill()
    wait_until(lambda: pulse.guard() != first_guard)
    wait_until(lambda: json.loads((pulse.folder / "voiceveil/supervised.json").read_text())["is_ready"])
    with pulse.frozen(service):
        assert service.wait(90) == -signal.SIGKILL
    pulse.wait_for("protecting")
    with pulse.frozen(restarted := pulse.supervised_filter()):
        assert "Released" in pulse.voiceveil("release").stdout
    assert not restarted.is_alive() and not pulse.guard().is_alive() and not pulse.supervised_filter()


def test_the_delay_returns_to_normal_after_the_computer_sleeps(pulse, speech):
    def is_on_time(_):
        with pulse.frozen():
            heard, said = app.samples()[-4 * RATE :], room.samples()[-4 * RATE :]
        return is_veiled_speech(heard) and delay_ms(said, heard, RATE, 3500) < 500

    pulse.start_filter()
    with pulse.frozen():
        time.sleep(3)
    app, room = pulse.record(), pulse.record("room.monitor")
    pulse.wait_for("protecting")
    assert hears_other_voice(pulse, app, speech, is_on_time)


def test_the_filter_goes_on_after_its_devices_and_the_sound_server_have_gone_and_come_back(desktop, speech):
    desktop.start_filter("--input", "mic")
    apps, loudspeaker = [desktop.record(), desktop.record("voiceveil")], desktop.record("speakers.monitor")
    desktop.unload("source_name=mic")
    reports(desktop, "No microphone is named 'mic'")
    desktop.plug_in("mic", "rate=22050")
    desktop.wait_for("protecting")

    with desktop.frozen(desktop.guard()):
        desktop.unload_feed()
        desktop.wait_for("failed")
    desktop.wait_for("protecting")
    assert hears_other_voice(desktop, apps[0], speech, lambda _: all(is_veiled_speech(app.samples()) for app in apps))
    assert not loudspeaker.samples().any()

    desktop.stop_server()
    reports(desktop, "sound server")
    desktop.start_server()
    desktop.wait_for("protecting")
    assert hears_other_voice(desktop, desktop.record(), speech)


@on_each_kind_of_server
def test_a_new_default_microphone_becomes_the_input_and_apps_stay_on_the_filter(desktop, speech):
    desktop.start_filter()
    desktop.plug_in("headset")
    desktop.pactl("set-default-source", "headset")
    desktop.pactl("set-default-sink", "room")
    wait_until(lambda: desktop.ask("status").get("input") == "headset")
    desktop.wait_for("protecting")
    wait_until(lambda: desktop.pactl("get-default-source") == "voiceveil")
    assert hears_other_voice(desktop, desktop.record(), speech)


@pytest.mark.parametrize("fault", ["1 / 0", "step(model, values) * 1e999", "time.sleep(0.05) or step(model, values)"])
def test_a_model_that_raises_gives_nan_or_runs_late_is_silent_and_reported(pulse, speech, fault):
    flag = start_faulty(pulse, fault)
    app = pulse.record()
    flag.touch()
    pulse.wait_for("failed")
    assert not hears(pulse, app, speech[:RATE]).any()
    pulse.wait_for("failed")
    flag.unlink()
    pulse.wait_for("protecting")
    assert hears_other_voice(pulse, app, speech)


def test_a_filter_that_is_short_of_time_leaks_nothing_and_promises_no_silence(pulse, speech):
    flag = start_faulty(pulse, "time.sleep(0.12 * (time.time() % 0.8 < 0.05)) or step(model, values)")
    app = pulse.record()
    flag.touch()
    reports(pulse, "may still hear the filter, with gaps")
    assert hears_other_voice(pulse, app, speech, np.any)
    status = Status.from_json(pulse.wait_for(State.FAILED))
    assert status.dropouts > 0 and "silence" not in status.sentence()


@on_each_kind_of_server
def test_the_status_says_why_apps_hear_nothing_of_a_filter_that_works(desktop):
    desktop.start_filter()
    stream = desktop.stream_index("sink-inputs", "voiceveil filter")
    for command, target, silent, normal, cause in (
        ("set-source-mute", "@DEFAULT_SOURCE@", "1", "0", "`voiceveil` is muted"),
        ("set-sink-mute", "voiceveil_feed", "1", "0", "`voiceveil_feed` is muted"),
        ("set-sink-input-volume", stream, "0", "100%", "volume mixer"),
    ):
        desktop.pactl(command, target, silent)
        reports(desktop, cause)
        desktop.pactl(command, target, normal)
        desktop.wait_for("protecting")


@on_newer_pipewire
def test_muting_the_masker_in_the_mixer_does_not_mute_the_filter(desktop, speech):
    masker = desktop.start(sys.executable, "-m", "voiceveil", "masker")
    stream = wait_until(lambda: desktop.stream_index("sink-inputs", "voiceveil masking sound"), 90)
    desktop.pactl("set-sink-input-mute", stream, "1")
    time.sleep(0.5)
    masker.kill()
    desktop.start_filter()
    assert hears_other_voice(desktop, desktop.record(), speech)


def test_levels_change_live_and_a_restart_stays_muted(pulse, speech):
    service = pulse.start_filter()
    app = pulse.record()
    follower = pulse.start(sys.executable, "-m", "voiceveil", "status", "--json", "--follow", stdout=subprocess.PIPE)
    assert json.loads(follower.stdout.readline())["state"] != "stopped"
    pulse.voiceveil("level", "mask", check=True)
    assert any(holds_raw_voice(hears(pulse, app, speech)) for _ in range(TRIES))
    pulse.voiceveil("toggle", check=True)
    assert not hears(pulse, app, speech[:RATE]).any()
    pulse.kill_filter(service)
    changes = [json.loads(line) for line in follower.stdout]
    assert "mask" in [change["level"] for change in changes] and changes[-1]["state"] == "stopped"

    pulse.start_filter("--level", "veil", state="muted")
    assert not hears(pulse, app, speech[:RATE]).any()
    pulse.voiceveil("toggle", check=True)
    pulse.wait_for("protecting")
    assert hears_other_voice(pulse, app, speech)


def test_the_voice_changes_live_and_is_stored(pulse, speech):
    pulse.start_filter()
    app = pulse.record()
    pulse.voiceveil("voice", "male", check=True)
    assert hears_other_voice(pulse, app, speech, lambda heard: is_veiled_speech(heard) and pitch_hz(heard) < 135)
    pulse.voiceveil("stop", check=True)
    pulse.start_filter()
    assert pulse.wait_for("protecting")["voice"] == "male"


def test_each_change_is_announced_on_the_desktop_as_plain_text(pulse):
    notices = pulse.collect_notices()
    pulse.start_filter()
    wait_until(lambda: "Protecting" in pulse.log.read_text())
    pulse.voiceveil("level", "mask", check=True)
    wait_until(lambda: "Weakly" in notices.read_text())
    with pulse.frozen(pulse.guard()):
        pulse.record("mic", name="<b>app")
        wait_until(lambda: "straight to &lt;b&gt;app" in notices.read_text())
    pulse.voiceveil("stop", check=True)
    wait_until(lambda: "Stopped" in notices.read_text())


def test_a_second_service_is_refused_and_the_first_goes_on(pulse, speech):
    pulse.start_filter()
    second = pulse.voiceveil("run", "--level", "mask")
    assert second.returncode == 1 and "running already" in second.stderr and "silence" not in second.stderr
    assert hears_other_voice(pulse, pulse.record(), speech)


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({"level": "vail"}, [], "line 1"),
        ({}, ["--input", "Yeti"], "No microphone is named 'Yeti'. Found: mic"),
        ({}, ["--input", "voiceveil"], "No microphone is named 'voiceveil'"),
    ],
)
def test_a_filter_that_refuses_to_start_leaves_silence_and_a_notice(pulse, speech, settings, arguments, cause):
    notices = pulse.collect_notices()
    pulse.configure(**settings)
    result = pulse.voiceveil("run", *arguments)
    assert result.returncode == 1 and cause in result.stderr and "voiceveil release" in result.stderr
    wait_until(lambda: cause in notices.read_text())
    assert not hears(pulse, pulse.record(), speech[:RATE]).any()


@on_each_kind_of_server
def test_the_microphone_can_go_to_stdout_without_a_virtual_microphone(desktop, speech):
    def has_written_speech():
        desktop.play(speech)
        return is_veiled_speech(np.fromfile(desktop.folder / "out.raw", "<i2") / 32768)

    with (desktop.folder / "out.raw").open("wb") as output:
        desktop.start_filter("--output", "-", stdout=output)
    assert any(has_written_speech() for _ in range(TRIES))
    assert desktop.pactl("get-default-source") == "mic" and not desktop.guard()


def test_stdin_can_feed_the_virtual_microphone_at_its_own_pace(pulse, speech):
    service = pulse.start_filter("--input", "-", state="no_input", stdin=subprocess.PIPE)
    app = pulse.record()
    service.communicate((speech * 32767).astype("<i2").tobytes())
    assert service.returncode == 0 and is_veiled_speech(app.samples())
    assert np.ptp(np.flatnonzero(app.samples())) > 2.5 * RATE


@pytest.mark.parametrize("cancel", [True, False])
def test_the_other_side_of_a_call_on_loudspeakers_is_not_spoken_again(pulse, speech, cancel):
    def is_spoken_again():
        pulse.play(np.tile(speech, 3), "speakers")
        return np.mean(np.abs(app.samples()[-4 * RATE :]) > 0.003) >= 0.15

    pulse.configure(echo_cancel=cancel)
    pulse.pactl(
        "load-module", "module-loopback", "source=speakers.monitor", "sink=room", "latency_msec=60", "adjust_time=0"
    )
    pulse.start_filter()
    app = pulse.record()
    # After each dropout on a busy machine, the canceller has to learn the room anew.
    assert any(is_spoken_again() != cancel for _ in range(TRIES))


@on_newer_pipewire
def test_an_output_that_is_unlinked_by_hand_is_reported_and_connected_again(desktop):
    desktop.start_filter()
    desktop.run("pw-link", "--disconnect", "voiceveil filter:output_MONO", "voiceveil_feed:playback_MONO", check=True)
    reports(desktop, "disconnected")
    desktop.wait_for("protecting")

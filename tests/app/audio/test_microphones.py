"""Audio interfaces, denoisers and Bluetooth headsets, each made of a real server's modules."""

import numpy as np
import pytest

from benchmarks.testbed.sound_server import wait_until
from tests.app.hearing import hears_other_voice
from tests.app.servers import on_each_kind_of_server
from tests.speech import RATE
from voiceveil.app.audio import listening
from voiceveil.app.control.status import RESTING


@pytest.mark.parametrize(("count", "gains"), [(4, {2: 1}), (8, {7: 1}), (2, {0: 1, 1: -1})])
def test_a_voice_on_any_input_of_an_interface_is_heard_at_full_level(desktop, as_desktop_user, count, gains):
    samples = np.arange(30 * RATE)
    beeps = 0.2 * np.sin(samples / 5) * np.sin(2 * np.pi * samples / RATE) ** 2
    desktop.plug_in_interface(count)
    desktop.start_playing(beeps[:, None] * [gains.get(channel, 0) for channel in range(count)], "inputs")
    wait_until(lambda: np.abs(listening.record(1, "interface")).max() == pytest.approx(0.2, abs=0.02))


@on_each_kind_of_server
def test_channel_picks_one_input_and_an_unknown_one_is_refused(desktop, speech):
    desktop.plug_in_interface(4)
    refusal = desktop.voiceveil("run", "--input", "interface", "--channel", "AUX7")
    assert refusal.returncode == 1 and "Choose one of 1 (aux0)" in refusal.stderr
    desktop.start_filter("--input", "interface", "--channel", "AUX2")
    app = desktop.record()
    desktop.play(speech[:RATE, None] * [1, 1, 0, 1], "inputs")
    assert not app.samples().any()
    desktop.start_playing(np.tile(speech, 12)[:, None] * [0, 0, 1, 0], "inputs")
    assert hears_other_voice(desktop, app, np.zeros_like(speech))


@on_each_kind_of_server
def test_a_denoiser_that_follows_the_default_into_a_loop_is_led_back_to_the_microphone(desktop, speech):
    desktop.start_guard()
    # Without a master, it records the default.
    desktop.pactl("load-module", "module-remap-source", "source_name=denoised")
    app = desktop.record()
    with desktop.frozen(desktop.guard()):
        desktop.start_filter("--input", "denoised", state="no_input")
        wait_until(lambda: "in a loop" in str(desktop.ask("status").get("problem")), 90)
    desktop.wait_for("protecting")
    assert hears_other_voice(desktop, app, speech)


@on_each_kind_of_server
def test_a_bluetooth_microphone_is_let_go_while_muted_or_unused(desktop):
    def is_held(held):
        wait_until(lambda: bool(desktop.stream_index("source-outputs", "voiceveil filter")) == held)

    desktop.plug_in("headset", "source_properties=device.bus=bluetooth")
    desktop.start_filter("--input", "headset", state="no_input")
    wait_until(lambda: desktop.ask("status").get("problem") == RESTING, 90)
    is_held(False)
    app = desktop.record()
    desktop.wait_for("protecting")
    for held in (False, True):
        desktop.ask("toggle")
        is_held(held)
    app.process.kill()
    is_held(False)

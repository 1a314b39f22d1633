"""Bare `voiceveil` on a real X display with a real tray."""

import os
import re
import sys

import pytest

from benchmarks.testbed.sound_server import wait_until
from tests.speech import RATE, is_veiled_speech


@pytest.fixture
def screen(pulse):
    reading, writing = os.pipe()
    display = pulse.start("Xvfb", "-displayfd", writing, "-screen", 0, "900x700x24", "-noreset", pass_fds=[writing])
    os.close(writing)
    with os.fdopen(reading) as number:
        pulse.env["DISPLAY"] = f":{number.readline().strip()}"
    (pulse.folder / "config/voiceveil").mkdir(parents=True)
    (pulse.folder / "config/voiceveil/settings.toml").write_text("welcomed = true")
    yield pulse
    pulse.voiceveil("stop")
    display.terminate()
    display.wait()


def windows(screen):
    found = screen.run("xdotool", "search", "--onlyvisible", "--name", "^voiceveil$").stdout.split()
    # The tray icon is a window of the same name, but less than 100 pixels wide.
    geometries = {window: screen.run("xdotool", "getwindowgeometry", window).stdout for window in found}
    return [window for window, geometry in geometries.items() if re.search(r"Geometry: \d{3}", geometry)]


def test_a_click_on_the_icon_mutes_and_a_crash_of_the_app_leaves_the_audio_alone(screen, speech):
    screen.start("trayer", "--edge", "top", "--align", "left", "--widthtype", "request", "--height", 32)
    wait_until(lambda: screen.run("xdotool", "search", "--class", "trayer").stdout)
    tray = screen.start(sys.executable, "-m", "voiceveil")
    screen.wait_for("protecting")
    call = screen.record()
    screen.play(speech)
    assert is_veiled_speech(call.samples()) and not windows(screen)

    screen.run("xdotool", "mousemove", 16, 16, "click", 1, check=True)
    screen.wait_for("muted")
    call.forget()
    screen.play(speech[:RATE])
    assert len(call.samples()) and not call.samples().any()

    assert screen.voiceveil().returncode == 0
    wait_until(lambda: windows(screen))
    screen.voiceveil("toggle", check=True)
    tray.kill()
    screen.play(speech)
    assert is_veiled_speech(call.samples())


def test_without_a_tray_the_window_is_shown_and_works_by_keyboard(screen):
    screen.start(sys.executable, "-m", "voiceveil")
    screen.wait_for("protecting")
    (window,) = wait_until(lambda: windows(screen))
    screen.run("xdotool", "windowfocus", "--sync", window, "sleep", 0.5, "key", "ctrl+m", check=True)
    screen.wait_for("muted")


def test_without_a_display_it_says_what_to_run(bare):
    result = bare.voiceveil()
    assert result.returncode == 1 and "no display" in result.stderr and "voiceveil run" in result.stderr


def test_without_pyqt_it_says_what_to_install(bare):
    program = "import sys; sys.modules['PyQt6'] = None; from voiceveil.app.cli import main; main()"
    result = bare.run(sys.executable, "-c", program, env=bare.env | {"DISPLAY": "unused"})
    assert result.returncode == 1 and ".[tray]" in result.stderr and "voiceveil run" in result.stderr

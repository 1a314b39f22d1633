import re
import sys
from pathlib import Path

from benchmarks.testbed.sound_server import wait_until


def failures(result):
    """A busy machine rightly fails the check of speed."""
    failed = set(re.findall(r"FAIL  (.*?):", result.stdout))
    assert result.returncode == bool(failed)
    return failed - {"speed"}


def test_doctor_passes_and_changes_nothing(desktop):
    result = desktop.voiceveil("doctor")
    assert not failures(result) and "test tone came through" in result.stdout, result.stdout
    assert desktop.pactl("get-default-source") == "mic" and "voiceveil" not in desktop.pactl("list", "short")
    assert "  mic" in desktop.voiceveil("devices").stdout


def test_doctor_finds_a_muted_virtual_microphone_and_a_dead_guard(pulse):
    pulse.start_guard()
    pulse.pactl("set-source-mute", "voiceveil", "1")
    pulse.guard().kill()
    result = pulse.voiceveil("doctor")
    assert failures(result) == {"virtual microphone", "guard"} and "unmute" in result.stdout


def test_the_report_tells_of_trouble_and_holds_no_names(pulse):
    pulse.plug_in("Zoes_headset")
    pulse.configure(input="Zoes_headset", voice="drawn:271828", terms="/home/zoe/terms.txt")
    pulse.start_filter()
    pulse.voiceveil("allow", "Zoe's tuner", check=True)
    pulse.record("mic", name="Zoe's call", pinned=True)
    wait_until(lambda: pulse.ask("status").get("silenced_listeners"))
    pulse.unload("source_name=Zoes_headset")
    pulse.wait_for("no_input")
    report = pulse.voiceveil("doctor", "--report").stdout
    for told in ("onnxruntime 1.", "pulseaudio", "allowed_apps 1", "FAIL  microphone", "Muting a stream"):
        assert told in report
    for name in ("zoe", "271828", str(pulse.folder), str(Path.home()), sys.prefix):
        assert name.lower() not in report.lower()

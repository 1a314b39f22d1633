"""Protection falls only by the user's own act. The service runs between two pipes."""

import signal
import subprocess
import sys

import pytest

from benchmarks.testbed.sound_server import wait_until
from voiceveil.app import log
from voiceveil.app.control import client, requests

PIPES = ("--input", "-", "--output", "-")
# Each Filter waits while the flag exists, as if its model took long to load.
SLOW_MODELS = """
import pathlib, sys, time
from voiceveil.app.cli import main
from voiceveil.filter import Filter
flag, init = pathlib.Path(sys.argv.pop()), Filter.__init__
def slow(*arguments):
    while flag.exists():
        flag.with_suffix(".reached").touch()
        time.sleep(0.02)
    init(*arguments)
Filter.__init__ = slow
main()
"""


def start(user, *arguments, program=("-m", "voiceveil")):
    with (user.folder / "out.raw").open("wb") as output:
        service = user.start(sys.executable, *program, "run", *PIPES, *arguments, stdin=subprocess.PIPE, stdout=output)
    wait_until(lambda: user.ask("status")["state"] != "stopped", 60)
    return service


def output_for(user, service, speech):
    service.communicate((speech * 32_767).astype("<i2").tobytes(), timeout=60)
    return (user.folder / "out.raw").read_bytes()


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_a_filter_that_was_started_muted_comes_back_muted(bare, speech, end):
    service = start(bare, "--level", "mute")
    service.send_signal(end)
    service.wait(30)
    output = output_for(bare, start(bare), speech)
    assert output and not any(output) and "cut short" in bare.log.read_text()


def test_an_emptied_settings_file_comes_back_muted_at_words(bare):
    bare.configure(level="words", muted=True, recognizer="someone/another-whisper")
    start(bare)
    bare.voiceveil("stop", check=True)
    bare.configure()
    start(bare)
    status = bare.status()
    assert (status["state"], status["unmuted_level"], status["strength"]) == ("muted", "words", "silent")
    assert "was emptied" in bare.log.read_text()


def test_leaving_words_says_that_redaction_ends(models, bare, speech):
    bare.configure(recognizer=models.recognizer)
    service = start(bare, "--level", "words", "--redact")
    assert (bare.status()["redact"], bare.status()["strength"]) == (True, "redacted")
    assert "Redaction is off" in bare.voiceveil("level", "veil", check=True).stdout
    assert (bare.status()["redact"], bare.status()["strength"]) == (False, "voice_hidden")
    assert "Redaction is off" in bare.log.read_text() and bare.ask("level", "words")["redact"]
    service.kill()


@pytest.mark.parametrize("when", ["at the start", "at a change"])
def test_a_mute_waits_for_no_model_and_holds_when_the_model_is_there(as_user, speech, when):
    flag = as_user.folder / "flag"
    if when == "at the start":
        flag.touch()
    service = start(as_user, flag, program=("-c", SLOW_MODELS))
    if when == "at a change":
        wait_until(lambda: "loading" not in as_user.ask("status")["problem"], 60)
        flag.touch()
        _unread_answer = client.send(requests.SetLevel("mask"))
    wait_until(flag.with_suffix(".reached").exists, 60)
    assert as_user.ask("toggle")["state"] == "muted"
    flag.unlink()
    output = output_for(as_user, service, speech)
    assert output and not any(output)


def test_the_verbose_log_tells_each_step_and_no_name(as_user):
    start(as_user, "--verbose", "--voice", "alias:Deep Throat")
    as_user.ask("voice", "alias:Mark")
    as_user.ask("level", "mask")
    as_user.voiceveil("stop", check=True)
    text = "\n".join(log.recent_lines(1000))
    assert (
        "Request: SetVoice" in text and "The level is mask" in text and "Request: SetVoice" in as_user.log.read_text()
    )
    assert not any(word in text.lower() for word in ("throat", "mark", str(as_user.folder).lower()))


def test_the_command_that_mutes_imports_no_compiler_and_no_model_runtime(bare):
    imported = bare.run(sys.executable, "-X", "importtime", "-m", "voiceveil", "toggle").stderr
    names = {line.split("|")[-1].strip() for line in imported.splitlines()}
    assert "voiceveil.app.cli" in names and not names & {"numba", "onnxruntime", "av", "scipy"}

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.testbed.sound_server import wait_until
from tests.speech import RATE, WORDS, holds_raw_voice, reading, words_found


@pytest.fixture
def running(models, pulse):
    pulse.configure(recognizer=models.recognizer)
    pulse.service = pulse.start_filter("--level", "words")
    return pulse


def worker_of(service):
    children = Path(f"/proc/{service.pid}/task").glob("*/children")
    pids = [int(pid) for path in children for pid in path.read_text().split()]
    return next(pid for pid in pids if b"words_worker" in Path(f"/proc/{pid}/cmdline").read_bytes())


def test_phrases_are_spoken_again_and_mute_drops_those_not_yet_spoken(running, speech):
    app = running.record()
    running.play(speech)
    wait_until(lambda: app.samples().any() and not app.samples()[-RATE:].any(), 30)
    assert WORDS in running.ask("spoken")["spoken"][0].lower()
    # The reader never says it twice alike, and the tests' own recognizer stumbles over "made amiable".
    assert words_found(app.samples(), "he might even have been") >= 0.6 and not holds_raw_voice(app.samples())
    app.forget()
    running.start_playing(np.concatenate([reading("0870"), reading("0880")]))
    wait_until(lambda: app.samples().any(), 30)
    running.ask("toggle")
    time.sleep(0.5)
    app.forget()
    time.sleep(3)
    running.ask("toggle")
    time.sleep(3)
    assert not app.samples().any() and running.status()["state"] == "protecting"
    assert not [path for path in running.folder.rglob("*") if path.is_file() and b"himself" in path.read_bytes()]


def test_a_frozen_or_dead_recognizer_means_silence_and_says_so(running, speech):
    app, worker = running.record(), worker_of(running.service)
    os.kill(worker, signal.SIGSTOP)
    running.play(speech)
    assert "does not answer" in running.wait_for("failed")["problem"]
    wait_until(lambda: "ended" in running.ask("status")["problem"])
    running.wait_for("protecting")
    assert not app.samples().any()
    running.play(speech)
    wait_until(lambda: app.samples().any(), 30)
    worker = Path(f"/proc/{worker_of(running.service)}/cmdline")
    running.kill_filter(running.service)
    wait_until(lambda: not worker.exists() or not worker.read_bytes())


def test_without_its_models_the_level_is_silent_and_names_the_remedy(pulse, speech):
    pulse.configure(level="words", recognizer="someone/another-whisper")
    pulse.start_filter(state="failed")
    app = pulse.record()
    pulse.play(speech)
    assert not app.samples().any() and "voiceveil download" in pulse.status()["problem"]


def test_a_pipe_loses_no_phrase_and_is_redacted(models, bare):
    bare.configure(recognizer=models.recognizer, redact_with="stand-in")
    audio = np.concatenate([reading("0870"), np.zeros(RATE), reading()])
    arguments = ("run", "--input", "-", "--output", "-", "--level", "words", "--redact")
    result = bare.voiceveil(*arguments, input=(audio * 32_767).astype("<i2").tobytes(), text=False)
    spoken = np.frombuffer(result.stdout, "<i2") / 32_768
    assert words_found(spoken, "someone consider how much he might even have been made himself") > 0.7
    assert not words_found(spoken, "john")

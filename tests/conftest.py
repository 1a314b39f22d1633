import dataclasses
import os

import pytest
from hypothesis import settings

from benchmarks.testbed.sound_server import Desktop
from tests.speech import reading
from voiceveil.models import encoder, hub
from voiceveil.models.draw import Draw
from voiceveil.voices import VOICES
from voiceveil.words.catalog import needed_files
from voiceveil.words.choices import WordsChoices

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# The key store of whoever runs the tests is left alone.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=12, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded_draws(request, monkeypatch):
    """So that no test in this process passes or fails by the luck of the draw."""
    if not request.node.get_closest_marker("real_draws"):
        monkeypatch.setattr(encoder, "Draw", lambda seed: Draw(0))


@pytest.fixture(scope="session")
def speech():
    return reading()


@pytest.fixture(params=["pulse", "pipewire"])
def desktop(request):
    with Desktop(request.param) as started:
        yield started


@pytest.fixture
def pulse():
    with Desktop("pulse") as started:
        yield started


@pytest.fixture
def bare():
    """No sound server."""
    with Desktop(None) as started:
        yield started


@pytest.fixture
def as_user(bare, monkeypatch):
    """Gives this process the folders of `bare`'s user."""
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"):
        monkeypatch.setenv(name, bare.env[name])
    return bare


@pytest.fixture(scope="session")
def models():
    """The smallest Whisper, with the usual readers and name finder. They are downloaded the first time."""
    choices = WordsChoices(recognizer="openai/whisper-tiny")
    for file in hub.missing(needed_files(dataclasses.replace(choices, redact=True), *VOICES)):
        hub.download(file)
    return choices

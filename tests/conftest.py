import dataclasses
import os
from unittest import mock

import pytest
from hypothesis import settings

from benchmarks.testbed.sound_server import NEWER_PIPEWIRE, NEWER_PIPEWIRE_FOLDER, NOT_INSTALLED, SERVERS, Desktop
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


@pytest.fixture(scope="session", autouse=True)
def seeded_draws():
    """So that no test in this process passes or fails by the luck of the draw."""
    with mock.patch.object(encoder, "Draw", lambda seed: Draw(0)):
        yield


@pytest.fixture(autouse=True)
def real_draws(request, monkeypatch):
    if request.node.get_closest_marker("real_draws"):
        monkeypatch.setattr(encoder, "Draw", Draw)


@pytest.fixture(scope="session")
def speech():
    return reading()


@pytest.fixture(params=SERVERS)
def desktop(request):
    if request.param == NEWER_PIPEWIRE and not NEWER_PIPEWIRE_FOLDER.exists():
        pytest.skip(NOT_INSTALLED)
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


def _become_user(desktop, monkeypatch):
    for name, value in (desktop.own_variables | {"PATH": desktop.env["PATH"]}).items():
        monkeypatch.setenv(name, value)
    return desktop


@pytest.fixture
def as_user(bare, monkeypatch):
    """Gives this process the folders of `bare`'s user."""
    return _become_user(bare, monkeypatch)


@pytest.fixture
def as_desktop_user(desktop, monkeypatch):
    """Gives this process the folders and the sound server of `desktop`'s user."""
    return _become_user(desktop, monkeypatch)


@pytest.fixture(scope="session")
def models():
    """The smallest Whisper, with the usual readers and name finder. They are downloaded the first time."""
    choices = WordsChoices(recognizer="openai/whisper-tiny")
    for file in hub.missing(needed_files(dataclasses.replace(choices, redact=True), *VOICES)):
        hub.download(file)
    return choices

import os

import pytest
from hypothesis import settings

from benchmarks.sound_server import Desktop
from tests.speech import reading

os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=12, database=None)
settings.load_profile("seeded")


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
    for name in ("XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, bare.env[name])
    return bare

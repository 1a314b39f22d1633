import pytest

from tests.app.tray.driving import shows
from voiceveil.app.store.settings import save_settings
from voiceveil.app.tray.application import Application


@pytest.fixture
def launch(pulse, qtbot, monkeypatch):
    for name, value in pulse.own_variables.items():
        monkeypatch.setenv(name, value)
    launched = []

    def start():
        launched.append(Application())
        return launched[0]

    yield start
    launched[0].window.link.stop_receiving()
    launched[0].window.hide()
    launched[0].backend.close()
    launched[0].backend.blockSignals(True)


@pytest.fixture
def app(pulse, launch, qtbot):
    save_settings(welcomed=True)
    pulse.service = pulse.start_filter()
    application = launch()
    shows(qtbot, application, "Protecting")
    return application

import pytest

from tests.app.tray.driving import shows
from voiceveil.app.store.settings import save_settings
from voiceveil.app.tray.application import Application


@pytest.fixture
def launch(pulse, qtbot, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "PULSE_SERVER", "DBUS_SESSION_BUS_ADDRESS"):
        monkeypatch.setenv(name, pulse.env[name])
    launched = []

    def start():
        launched.append(Application())
        return launched[0]

    yield start
    launched[0].window.link.stop_receiving()
    launched[0].window.hide()
    launched[0].line.close()
    launched[0].line.blockSignals(True)


@pytest.fixture
def app(pulse, launch, qtbot):
    save_settings(welcomed=True)
    pulse.service = pulse.start_filter()
    application = launch()
    shows(qtbot, application, "Protecting")
    return application

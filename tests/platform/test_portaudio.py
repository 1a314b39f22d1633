"""The back end of macOS, Windows and bare ALSA, run through ALSA devices that lead into a private sound server."""

import pytest

from tests.speech import is_veiled_speech

DEVICE = 'pcm.{name} {{ type pulse; server "{server}"; device "{device}" }}\n'


@pytest.fixture
def alsa(pulse):
    """Describes the devices, and gives an environment in which voiceveil finds no sound server."""

    def describe(**devices):
        server = pulse.env["PULSE_SERVER"]
        lines = [DEVICE.format(name=name, server=server, device=device) for name, device in devices.items()]
        (pulse.folder / "asound.conf").write_text("".join(lines))
        return pulse.env | {"ALSA_CONFIG_PATH": str(pulse.folder / "asound.conf"), "PULSE_SERVER": "unix:/nonexistent"}

    return describe


def test_the_loopback_device_is_found_by_name_and_carries_the_other_voice(pulse, alsa, speech):
    pulse.pactl("load-module", "module-null-sink", "sink_name=cable", "norewinds=1")
    pulse.start_filter("--input", "usb", env=alsa(usb="mic", Loopback="cable", default="speakers"))
    app, loudspeaker = pulse.record("cable.monitor"), pulse.record("speakers.monitor")
    pulse.play(speech)
    assert is_veiled_speech(app.samples()) and not loudspeaker.samples().any()


def test_without_a_loopback_device_it_refuses_and_never_uses_the_loudspeakers(pulse, alsa):
    result = pulse.voiceveil("run", env=alsa(usb="mic", default="speakers"))
    assert result.returncode == 1 and "snd-aloop" in result.stderr

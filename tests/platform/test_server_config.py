import contextlib

import pytest

from voiceveil.platform import server_config
from voiceveil.platform.sound_server import SoundServer


@pytest.mark.parametrize("desktop", ["pulse"], indirect=True)
@pytest.mark.parametrize("own", [None, b"", b"# caf\xe9\r\n.include /etc/pulse/default.pa", b"load-module x\n\n"])
def test_the_users_own_pulseaudio_script_is_kept_and_comes_back_to_the_byte(desktop, as_desktop_user, own):
    script = desktop.folder / "config/pulse/default.pa"
    script.unlink()
    if own is not None:
        script.write_bytes(own)
    with contextlib.closing(SoundServer()) as server:
        server_config.install(server)
        server_config.install(server)
    assert script.read_bytes().startswith(b".include /etc/pulse/default.pa\n" if own is None else own)
    assert script.read_bytes().count(b"set-default-source") == 1
    server_config.remove()
    assert (script.read_bytes() if script.exists() else None) == own

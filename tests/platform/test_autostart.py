import plistlib
import sys

from voiceveil.platform import autostart, systemd


def test_the_systemd_unit_is_valid_and_comes_and_goes(bare):
    units = bare.folder / "config/systemd/user"
    bare.voiceveil("autostart", "on", check=True)
    assert (units / "default.target.wants/voiceveil.service").resolve() == units / "voiceveil.service"
    verdict = bare.run("systemd-analyze", "--user", "verify", units / "voiceveil.service")
    assert verdict.returncode == 0 and "voiceveil.service" not in verdict.stderr
    bare.voiceveil("autostart", "off", check=True)
    assert not list(units.rglob("*.service"))


def test_macos_gets_a_launch_agent(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("HOME", str(tmp_path))
    path = autostart.set_autostart(True, ["/a b/<python>", "run"])
    assert plistlib.loads(path.read_bytes())["ProgramArguments"] == ["/a b/<python>", "run"]


def test_a_peer_s_name_stays_text_in_the_unit(bare):
    unit = bare.folder / "voiceveil.service"
    unit.write_text(systemd.unit([sys.executable, '--link=${HOME} 100% "a\\" ;\r\nUser=b'], networked=True))
    assert r'''"--link=$${HOME} 100%% \"a\\\" ;\x0d\x0aUser=b"''' in unit.read_text()
    verdict = bare.run("systemd-analyze", "--user", "verify", unit)
    assert verdict.returncode == 0 and "voiceveil.service" not in verdict.stderr


def test_a_peer_s_name_stays_text_in_the_windows_script(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setenv("APPDATA", str(tmp_path))
    script = autostart.set_autostart(True, ["C:\\a b\\python.exe", '--link=R&D"|%X%\\']).read_text()
    assert script.endswith(r'/min "C:\a b\python.exe" "--link=R&D""|%%X%%\\"' + "\n")

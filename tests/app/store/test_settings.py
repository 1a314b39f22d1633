import contextlib
import dataclasses
import json
import re
import sys
from pathlib import Path

import pytest

from voiceveil.app.store.settings import Settings, load_settings, save_settings, settings_path, settle_settings
from voiceveil.errors import UserError


@pytest.fixture
def path(as_user):
    settings_path().parent.mkdir(parents=True)
    return settings_path()


def test_a_file_of_version_1_opens_whole(path):
    path.write_text(
        'version = 1\nlevel = "mask"\nvoice = "male"\nmuted = true\n'
        'input = "Yeti"\nlast_input = "mic"\necho_cancel = false'
    )
    assert load_settings() == Settings(
        level="mask", voice="male", muted=True, input="Yeti", last_input="mic", echo_cancel=False
    )


def test_saving_keeps_comments_and_other_settings_as_notepad_wrote_them(path):
    path.write_bytes('\ufeff# my café mic\r\ninput = "Røde"\r\n'.encode())
    save_settings(muted=True)
    assert load_settings() == Settings(input="Røde", muted=True) and "# my café mic" in path.read_text()
    assert not list(path.parent.glob("*.part"))


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ('level = "off"', "mute, words, veil, mask"),
        ('voice = "mine"', "neutral, female, male"),
        ('keep = "accent"', "intonation, sex, timbre"),
        ('levle = "mute"', "Use one of"),
        ('muted = "true"', "without quotes"),
        ("muted = 1", "true or false"),
        ("level = mute", 'level = "veil"'),
        ("[audio]", "no setting 'audio'"),
        ("version = 2", "Upgrade"),
    ],
)
def test_a_bad_setting_is_refused_with_its_line_and_remedy(path, line, remedy):
    path.write_text(f"# mine\n\n{line}\n")
    with pytest.raises(ValueError, match="line 3") as refusal:
        load_settings()
    assert remedy in str(refusal.value)


def test_the_service_does_not_start_on_a_bad_setting(as_user, path):
    path.write_text('muted = "yes"')
    result = as_user.voiceveil("run", "--input", "-", "--output", "-", input="\1" * 9999)
    assert result.returncode == 1 and not result.stdout and "line 1" in result.stderr


WRITER = """
import sys
from voiceveil.app.store.settings import load_settings, save_settings
for number in range(40):
    save_settings(**{sys.argv[1]: str(number)})
    assert getattr(load_settings(), sys.argv[1]) == str(number)
"""


def test_two_writers_lose_none_of_each_others_changes(as_user):
    writers = [as_user.start(sys.executable, "-c", WRITER, key) for key in ("input", "last_input")]
    assert [each.wait(120) for each in writers] == [0, 0], as_user.log.read_text()
    assert load_settings() == Settings(input="39", last_input="39")


def test_a_file_that_is_cut_off_anywhere_is_refused_or_protects_as_before(path):
    protective = {"level": "words", "redact": True, "terms": "a.txt", "when_others_heard": "mute", "muted": True}
    save_settings(**protective)
    whole, readable = path.read_bytes(), 0
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with contextlib.suppress(UserError):
            assert load_settings() == Settings(**protective)
            readable += 1
    path.unlink()
    assert readable > len(protective) and load_settings() == Settings(**protective)


def test_a_file_written_by_hand_is_mended_once_it_was_emptied_but_may_be_rewritten(path):
    path.write_text('level = "words"\nmuted = true\n')
    assert settle_settings()[1] is None
    path.write_text("# nothing\n")
    settings, notice = settle_settings()
    assert settings == Settings(level="words", muted=True) and 'level = "words", muted = true' in notice
    assert "muted = true" in path.read_text() and settle_settings()[1] is None
    path.write_text('level = "veil"\n')
    assert settle_settings() == (Settings(), None)


def test_an_emptied_file_does_not_bring_back_a_weak_level_and_mutes_if_its_copy_is_lost_too(path):
    save_settings(level="mask")
    path.write_text("")
    assert load_settings() == Settings()
    path.with_suffix(".toml.last").write_text("")
    assert load_settings().muted


def test_the_reference_lists_every_setting_with_its_default():
    page = (Path(__file__).parents[3] / "docs/settings.md").read_text()
    listed = {name: json.loads(default) for name, default in re.findall(r"^\| `(\w+)` \| `(.*?)` \|", page, re.M)}
    assert listed == dataclasses.asdict(Settings())

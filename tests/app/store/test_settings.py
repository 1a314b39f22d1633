import pytest

from voiceveil.app.store.settings import Settings, load_settings, save_settings, settings_path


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

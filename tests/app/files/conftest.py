import pytest
import soundfile

from tests.speech import RATE


@pytest.fixture(autouse=True, scope="module")
def own_folders(tmp_path_factory):
    """`file` runs in this process, and must leave the settings and receipts of whoever runs the tests alone."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("user")))
        yield


@pytest.fixture
def wav(tmp_path, speech):
    soundfile.write(tmp_path / "in.wav", speech, RATE)
    return tmp_path / "in.wav"


@pytest.fixture
def folder(tmp_path, speech):
    (tmp_path / "in/day 2").mkdir(parents=True)
    for name in ("=ana.wav", "day 2/bö.FLAC"):
        soundfile.write(tmp_path / "in" / name, speech[:RATE], RATE)
    (tmp_path / "in/consent.pdf").write_bytes(b"%PDF")
    return tmp_path / "in"

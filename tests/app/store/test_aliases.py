import numpy as np
import soundfile

from benchmarks.testbed.sound_server import Desktop
from tests.speech import RATE, pitch_hz, saved


def spoken(user, speech, *arguments):
    source, target = saved(user.folder / "in.wav", speech[: 2 * RATE]), user.folder / "out.wav"
    user.voiceveil("file", source, target, "--overwrite", *arguments, check=True)
    return soundfile.read(target)[0]


def test_an_alias_lasts_and_belongs_to_its_name_and_its_device(bare, speech):
    first = spoken(bare, speech, "--voice", "alias:owl")
    assert first.any() and np.array_equal(first, spoken(bare, speech, "--voice", "Alias:Owl"))
    assert not np.array_equal(first, spoken(bare, speech, "--voice", "alias:fox"))
    with Desktop(None) as stranger:
        assert not np.array_equal(first, spoken(stranger, speech, "--voice", "alias:owl"))
    assert "aliases" in bare.voiceveil("data", "show").stdout


def test_what_is_kept_is_announced_and_stored(pulse, speech):
    pulse.start_filter("--voice", "random")
    assert "Partly protecting" in pulse.voiceveil("keep", "sex", check=True).stdout
    assert "hide nothing" in pulse.voiceveil("keep", "sex", "timbre").stderr
    pulse.voiceveil("stop", check=True)
    pulse.start_filter()
    app = pulse.record()
    pulse.play(speech)
    assert pulse.status()["keep"] == ["sex"] and pitch_hz(app.samples()) < 135
    pulse.voiceveil("keep", "nothing", check=True)
    assert pulse.wait_for("protecting")["keep"] == []

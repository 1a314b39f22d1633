import json

import numpy as np
import pytest
import soundfile

from benchmarks.testbed.sound_server import Desktop
from tests.app.files.running import interview
from tests.speech import RATE, is_veiled_speech, long_reading, other_reader, pitch_hz, reading, saved
from voiceveil.app.store.records import HELD
from voiceveil.app.voiceprints import device
from voiceveil.models.speaker import SpeakerModel


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, noise = tmp_path_factory.mktemp("voices"), np.random.default_rng(0).normal(0, 0.05, 8 * RATE)
    sounds = {"enrol": long_reading()[: 15 * RATE], "owner": reading("0920"), "other": other_reader()}
    sounds |= {"silence": np.zeros(8 * RATE), "noise": noise, "short": reading()[:RATE]}
    return {name: saved(folder / f"{name}.wav", audio) for name, audio in sounds.items()}


def test_a_local_voiceprint_matches_its_owner_alone_until_it_is_revoked(bare, clips):
    assert "try it out" in bare.voiceveil("voiceprint", "enroll", "trial", clips["enrol"], check=True).stdout
    codes = [bare.voiceveil("voiceprint", "verify", "trial", clips[name]).returncode for name in list(clips)[1:]]
    assert codes == [0, 1, 2, 2, 2]
    assert "confirms" in bare.voiceveil("voiceprint", "revoke", "trial").stdout
    assert bare.voiceveil("voiceprint", "verify", "trial", clips["owner"]).returncode == 2


@pytest.mark.parametrize("kind", ["hash", "ciphertext"])
def test_a_peer_holds_only_the_protected_form_and_limits_attempts(as_user, clips, kind):
    model = SpeakerModel()
    owner, other = (model.embed(soundfile.read(clips[name], dtype="float32")[0]) for name in ("owner", "other"))
    with Desktop(None) as bank:
        address = bank.start_receiver("--output", "none")
        as_user.voiceveil("link", "pair", address, "--code", bank.pairing_code(), "--name", "bank", check=True)
        as_user.voiceveil(
            "voiceprint", "enroll", "bank", clips["enrol"], *["--encrypted"] * (kind != "hash"), check=True
        )
        (held,) = json.loads(bank.voiceveil("data", "export").stdout)["held_for_others"]["voiceprints"].values()
        assert list(held) == [kind] and not HELD.read().voiceprints
        assert device.verify("bank", model, lambda: owner)
        assert not any(device.verify("bank", model, lambda: other) for _ in range(5))
        with pytest.raises(OSError, match="Try again in 15 minutes"):
            device.verify("bank", model, lambda: owner)


def test_a_voiceprint_that_a_service_missed_the_revoking_of_can_be_revoked_later(bare, clips):
    with Desktop(None) as bank:
        address = bank.start_receiver("--output", "none")
        bare.voiceveil("link", "pair", address, "--code", bank.pairing_code(), "--name", "bank", check=True)
        bare.voiceveil("voiceprint", "enroll", "bank", clips["enrol"], check=True)
        bank.receiver.terminate()
        bank.receiver.wait()
        assert "revoke it again later" in bare.voiceveil("voiceprint", "revoke", "bank").stdout
        bank.start_receiver("--output", "none", "--listen", address)
        assert "bank confirms" in bare.voiceveil("voiceprint", "revoke", "bank").stdout
        assert json.loads(bank.voiceveil("data", "export").stdout)["held_for_others"] == {}
    assert "No voiceprint" in bare.voiceveil("voiceprint", "revoke", "typo").stderr


def test_only_my_voice_silences_much_of_a_like_talker_and_fails_to_silence(pulse, clips):
    pulse.voiceveil("only-me", "on", clips["enrol"], check=True)
    pulse.start_filter()
    app = pulse.record()
    pulse.play(np.pad(reading("0920"), (0, RATE)))
    own_share = np.count_nonzero(app.samples()) / len(reading("0920"))
    assert is_veiled_speech(app.samples()) and own_share > 0.7
    app.forget()
    pulse.play(np.pad(other_reader(), (0, RATE)))
    # One of his sentences lies on the threshold, so 0.4 to 0.5 of him passes. Without the gate, 0.9 does.
    assert np.count_nonzero(app.samples()) / len(other_reader()) < 0.65
    pulse.voiceveil("data", "erase", "--yes", check=True)
    app.forget()
    pulse.play(np.pad(reading(), (0, RATE)))
    assert not app.samples().any() and "only-me learn" in pulse.status()["problem"]


@pytest.mark.parametrize("speakers", ["2", "auto"])
def test_two_people_on_one_channel_get_a_voice_each(bare, speakers):
    tracks, ends = interview()
    source = saved(bare.folder / "in.wav", tracks.sum(1))
    bare.voiceveil("file", source, bare.folder / "out.wav", "--speakers", speakers, check=True)
    pitches_hz = [pitch_hz(turn) for turn in np.split(soundfile.read(bare.folder / "out.wav")[0], ends)]
    assert max(pitches_hz[::2]) < 140 and min(pitches_hz[1::2]) > 190


def test_a_channel_is_silent_while_it_only_overhears_the_other(bare):
    tracks, ends = interview()
    source = saved(bare.folder / "in.wav", (tracks + 0.3 * np.roll(tracks[:, ::-1], 60, 0)) * [1, 0.4])
    bare.voiceveil("file", source, bare.folder / "out.wav", "--speakers", "auto", check=True)
    for number, turn in enumerate(np.split(soundfile.read(bare.folder / "out.wav")[0], ends)):
        own, bleed = turn[:, number % 2], turn[:, 1 - number % 2]
        assert bleed.std() < own.std() / 5 and (pitch_hz(own) > 165) == number % 2

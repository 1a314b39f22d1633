import contextlib
import json
import sys

import numpy as np
import pytest
import scipy.signal

from benchmarks.testbed.sound_server import wait_until
from tests.speech import RATE, babble, holds_raw_voice, in_room, long_reading, other_reader, saved
from voiceveil.app.room.advice import AdviceModel
from voiceveil.app.room.survey import RunningSurvey, measure_window, survey_recording
from voiceveil.app.service.room_watch import RoomWatch
from voiceveil.app.store.settings import Settings
from voiceveil.platform.pulse import PulseSystem

KEYS = ("rt60_s", "snr_db", "others_present", "overheard_m", "secret_ok", "loudness")


def scene(rt60_s=0.4, snr_db=30, crowd=False):
    speech = in_room(long_reading(), rt60_s, 4)
    rumble = scipy.signal.lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=len(speech)))
    background = babble(len(speech)) if crowd else rumble / rumble.std()
    return (speech + background * speech.std() * 10 ** (-snr_db / 20)).astype(np.float32)


def survey(audio, microphone="laptop"):
    return survey_recording([audio], microphone, AdviceModel())


def ask(user, *arguments):
    return json.loads(user.voiceveil("room", "--json", *arguments, check=True).stdout)


@pytest.mark.parametrize(("rt60_s", "snr_db"), [(0.3, 25), (0.6, 15), (1.1, 25)])
def test_it_hears_the_reverberation_and_the_noise_at_any_gain(rt60_s, snr_db):
    found = survey(scene(rt60_s, snr_db))
    assert found.rt60_s == pytest.approx(rt60_s, rel=0.3) and found.snr_db == pytest.approx(snr_db, abs=3.5)
    assert found.others_present is False and survey(scene(rt60_s, snr_db) / 30).rt60_s == found.rt60_s


def test_people_nearby_make_it_less_private_and_noise_shortens_the_reach():
    alone, company, noisy = survey(scene()), survey(scene(snr_db=18, crowd=True)), survey(scene(snr_db=0))
    assert company.others_present and company.secret_ok < 0.5 < alone.secret_ok and company.loudness < alone.loudness
    assert "Lower your voice" in company.sentence() and noisy.overheard_m < alone.overheard_m / 3
    low_m, high_m = noisy.overheard_range_m
    assert survey(scene(snr_db=0), "headset").overheard_m < low_m < noisy.overheard_m < high_m


def test_what_it_cannot_know_is_null(bare):
    for audio in (np.zeros(10 * RATE), long_reading()[:RATE]):
        found = ask(bare, saved(bare.folder / "room.wav", audio))
        assert all(found[key] is None for key in KEYS) and "listens in silence" in found["advice"]
    crowd = survey(0.02 * babble(10 * RATE))
    assert crowd.others_present and crowd.snr_db is crowd.overheard_m is crowd.secret_ok is crowd.rt60_s is None


def test_a_distant_talker_in_the_users_pause_is_someone_else():
    running, user, far = (
        RunningSurvey(),
        in_room(long_reading()[: 10 * RATE], 0.5, 12),
        in_room(other_reader(), 0.5, -4),
    )
    assert not running.update(measure_window(user), 0, "laptop", AdviceModel()).others_present
    assert running.update(measure_window(far / 6), 20, "laptop", AdviceModel()).others_present
    assert not running.update(measure_window(user / 6), 40, "laptop", AdviceModel()).others_present


def test_answers_move_the_estimate_most_for_their_own_place_and_are_encrypted(bare):
    hall, office = saved(bare.folder / "hall.wav", scene(1.2, 35)), saved(bare.folder / "office.wav", scene(0.25, 10))
    before = ask(bare, hall), ask(bare, office)
    for _ in range(2):
        ask(bare, hall, "--secret", "no", "--loudness", "1")
    after = ask(bare, hall), ask(bare, office)
    assert after[0]["secret_ok"] < 0.5 < before[0]["secret_ok"] and after[0]["loudness"] < before[0]["loudness"]
    assert after[1]["secret_ok"] > 0.5
    stored = (bare.folder / "data/voiceveil/room.vault").read_bytes()
    assert len(stored) < 1_000 and b"secret" not in stored


def test_it_tells_once_when_the_room_becomes_less_private(as_user):
    told = []
    watch = RoomWatch(RATE, Settings(), lambda: told.append("others"), told.append)
    audio = np.concatenate([scene()[: 20 * RATE], np.tile(scene(snr_db=18, crowd=True), 2)])
    for second in range(0, len(audio) // RATE, 2):
        watch.hear(audio[second * RATE :][: 2 * RATE])
        watch.look(second)
        assert second >= 20 or not told
    assert len(told) == 2 and told[0] == "others" and "People are nearby" in told[1]


@pytest.mark.parametrize(("rule", "start", "end"), [("mute", "veil", "mute"), ("veil", "mute", "mute")])
def test_the_rule_raises_the_level_and_never_lowers_it(pulse, rule, start, end):
    pulse.configure(when_others_heard=rule)
    pulse.start_filter("--level", start, state="muted" if start == "mute" else "protecting")
    pulse.start_playing(np.tile(scene(snr_db=15, crowd=True), 3))
    wait_until(lambda: "People are" in pulse.log.read_text(), 60)
    assert pulse.status()["level"] == end and ask(pulse)["others_present"]


def test_the_masker_plays_noise_only_while_someone_speaks(desktop):
    loudspeaker = desktop.record("speakers.monitor")
    masker = desktop.start(sys.executable, "-m", "voiceveil", "masker", "--band", "2000-3000")
    wait_until(lambda: "Masking through" in desktop.log.read_text(), 60)
    assert not loudspeaker.samples().any()
    desktop.play(long_reading()[-5 * RATE :])
    hertz, power = scipy.signal.welch(loudspeaker.samples(), RATE)
    assert 2_000 < hertz[power.argmax()] < 3_000 and loudspeaker.samples().std() > 0.002
    assert not holds_raw_voice(loudspeaker.samples())
    assert "playing already" in desktop.voiceveil("masker").stderr
    masker.terminate()
    assert masker.wait(10) == 0


def test_the_echo_canceller_is_told_when_only_masking_plays(desktop, as_desktop_user, speech):
    with contextlib.closing(PulseSystem()) as system:

        def only_masking():
            return system.routing(None, None).only_masking_plays

        assert not only_masking()
        desktop.start(sys.executable, "-m", "voiceveil", "masker")
        wait_until(only_masking, 60)
        call = desktop.start_playing(speech, "speakers")
        wait_until(lambda: not only_masking())
        call.wait()
        wait_until(only_masking)


@pytest.mark.parametrize("arguments", [("masker", "--band", "1-6"), ("room", "--secret", "no"), ("room", __file__)])
def test_bad_input_gets_one_line(bare, arguments):
    result = bare.voiceveil(*arguments)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1 and not result.stdout

import numpy as np
import pytest

import voiceveil
from tests.speech import RATE, SENTENCES, long_reading, other_reader, reading, words_found
from voiceveil.filter import CallFilter


def after_the_user(sound, pause_s):
    heard = np.concatenate([reading("0870"), np.zeros(pause_s * RATE), sound])
    return voiceveil.anonymize(heard, RATE)[-len(sound) :]


@pytest.mark.parametrize("pause_s", [1, 30])
def test_a_talker_far_under_the_user_gives_silence(pause_s):
    assert not after_the_user(other_reader() / 10 ** (30 / 20), pause_s).any()


def test_the_same_talker_alone_is_taken_for_the_user():
    assert voiceveil.anonymize(other_reader() / 10 ** (30 / 20), RATE).any()


def test_the_users_soft_words_pass():
    assert words_found(after_the_user(reading("0920") / 10 ** (15 / 20), 1), SENTENCES["0920"]) >= 0.6


def test_one_shout_does_not_shut_the_user_out(speech):
    heard = np.concatenate([long_reading(), 10 * reading("0880")[: RATE + RATE // 2], np.zeros(RATE), speech])
    assert words_found(voiceveil.anonymize(heard, RATE)[-len(speech) :]) >= 0.6


def test_a_mute_does_not_make_a_bystander_the_user():
    stream = CallFilter(RATE)
    stream.process(reading("0870"))
    stream.reset()
    assert not stream.process(other_reader() / 10 ** (30 / 20)).any()

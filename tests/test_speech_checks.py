"""The other tests' leak and word checks fail when they should."""

import numpy as np
import pytest
import scipy.signal

import voiceveil
from tests.link.test_packets import carried
from tests.speech import (
    RATE,
    SENTENCES,
    holds_raw_voice,
    in_room,
    is_veiled_speech,
    other_reader,
    reading,
    sounds_like_speech,
    words_kept,
)

TIMES_S = np.arange(4 * RATE) / RATE
HISS = np.random.default_rng(0).normal(0, 0.1, len(TIMES_S))
NOT_SPEECH = {
    "nothing": np.zeros(0),
    "silence": 0 * HISS,
    "hiss": HISS,
    "bursts": HISS * (TIMES_S % 0.3 < 0.15),
    "rumble": scipy.signal.lfilter([0.3], [1, -0.98], HISS),
    "hum": 0.2 * scipy.signal.sawtooth(2 * np.pi * 110 * TIMES_S),
    "beeps": 0.2 * np.sin(2 * np.pi * 800 * TIMES_S) * (TIMES_S % 1 < 0.5),
}


@pytest.fixture(scope="module")
def veiled():
    return voiceveil.anonymize(reading("0920"), RATE)


@pytest.mark.parametrize("clip", [*SENTENCES, "the other reader"])
def test_no_raw_clip_passes_for_veiled_speech(clip):
    raw = reading(clip) if clip in SENTENCES else other_reader()
    assert sounds_like_speech(raw) and holds_raw_voice(raw) and not is_veiled_speech(raw)


@pytest.mark.parametrize("sound", NOT_SPEECH)
def test_no_other_sound_passes_for_veiled_speech(sound):
    assert not is_veiled_speech(NOT_SPEECH[sound])


def test_veiled_speech_passes_even_with_the_dropouts_of_a_busy_machine(veiled):
    arrived = np.repeat(np.random.default_rng(0).random(len(veiled) // 500 + 1) > 0.3, 500)[: len(veiled)]
    assert is_veiled_speech(veiled) and is_veiled_speech(veiled * arrived)


def test_a_moment_of_raw_voice_is_found_and_so_is_a_faint_or_reverberant_one(veiled):
    raw, interrupted = reading("0920"), veiled.copy()
    interrupted[RATE : RATE * 3 // 2] = raw[RATE : RATE * 3 // 2]
    faint = veiled + raw * veiled.std() / raw.std() / 3
    assert holds_raw_voice(interrupted) and holds_raw_voice(faint) and holds_raw_voice(in_room(raw, 0.5, 5))


@pytest.mark.parametrize("clip", ["0880", "0930"])
def test_the_raw_voice_is_found_under_masking_noise_and_after_the_link_s_codec(clip):
    assert holds_raw_voice(carried(reading(clip), "mask")[1])


def test_a_voice_that_is_none_of_the_clips_is_found_once_it_is_named():
    raised = scipy.signal.resample_poly(reading(), 2, 3)
    assert holds_raw_voice(raised, original=raised)


def test_the_word_check_fails_on_gibberish_and_on_half_of_each_sentence():
    assert words_kept(lambda speech: speech[::-1]) < 0.2
    assert words_kept(lambda speech: speech[: len(speech) // 2]) < 0.5

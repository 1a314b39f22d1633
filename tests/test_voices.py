import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import voiceveil
from tests.speech import RATE, is_veiled_speech, pitch_hz, reading, words_found, words_kept
from voiceveil.dsp.timbre import TimbreShift
from voiceveil.dsp.vocoder import ENVELOPE
from voiceveil.models.speaker import SpeakerModel
from voiceveil.voices import VOICES, check_voice, in_register, voice_named


@pytest.mark.parametrize(("voice", "hertz"), [("male", 112), ("neutral", 155), ("female", 235)])
def test_each_voice_says_the_words_at_its_own_pitch(speech, voice, hertz):
    output = voiceveil.anonymize(speech, RATE, voice=voice)
    assert pitch_hz(output) == pytest.approx(hertz, rel=0.17)
    assert is_veiled_speech(output) and words_kept(lambda each: voiceveil.anonymize(each, RATE, voice=voice)) >= 0.55


@pytest.mark.parametrize("voice", ["mine", "", None, "alias:", "alias:a\0", "drawn:4294967296", "drawn:-1"])
def test_an_unknown_voice_is_refused(voice):
    with pytest.raises(ValueError, match="neutral"):
        voiceveil.Filter(RATE, voice=voice)


def test_random_is_drawn_anew_and_once_for_all_channels(speech):
    first, second = (voiceveil.anonymize(np.stack([speech, speech], 1), RATE, voice="random") for _ in range(2))
    assert first.any() and np.array_equal(*first.T) and not np.array_equal(first, second)


def test_a_number_keeps_its_voice_from_release_to_release():
    voice = voice_named("drawn:7")
    assert (round(voice.pitch_hz), round(voice.formants, 2), round(sum(voice.quirks), 2)) == (207, 0.97, 1.36)
    assert sum(2**place for place, trait in enumerate(voice.traits) if trait > 0) == 0x116B7AEF


def test_drawn_voices_of_one_pitch_are_different_people_who_say_the_words(speech):
    names = [name for number in range(99) if 150 < voice_named(name := f"drawn:{number}").pitch_hz < 170][:4]
    takes = [[voiceveil.anonymize(each, RATE, voice=name) for name in names] for each in (speech, reading("0870"))]
    model = SpeakerModel()
    first, second = (np.array([model.embed(each) for each in take]) for take in takes)
    likeness = first @ second.T
    assert len(names) == 4 and likeness.diagonal().min() > likeness[~np.eye(4, dtype=bool)].max()
    assert np.mean([words_found(each) for each in takes[0]]) >= 0.5


def test_drawn_voices_are_about_equally_loud(speech):
    levels = [voiceveil.anonymize(speech[: 2 * RATE], RATE, voice=f"drawn:{number}").std() for number in range(20)]
    assert np.std(20 * np.log10(levels)) < 2.5


def test_drawn_voices_stay_themselves_in_another_register():
    owl, fox = (in_register(voice_named(name), VOICES["male"]) for name in ("drawn:1", "drawn:2"))
    assert owl.pitch_hz == fox.pitch_hz == VOICES["male"].pitch_hz and owl.traits != fox.traits
    assert in_register(VOICES["neutral"], VOICES["male"]) == VOICES["male"]


@given(st.integers(0, 2**32 - 1))
def test_any_number_is_a_voice_within_human_bounds(number):
    voice = voice_named(f"drawn:{number}")
    assert 84 < voice.pitch_hz < 281 and 0.75 < voice.formants < 1.15
    gains = TimbreShift(voice.pitch_hz, voice.formants, voice.quirks).matrix[ENVELOPE, ENVELOPE].sum(0)
    assert np.abs(gains - 1).max() < 0.5


def test_an_alias_is_the_same_however_it_is_typed():
    assert {check_voice(name) for name in ("alias:zoé b", " Alias: ZOE\u0301  B")} == {"alias:zoé b"}

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import voiceveil
from tests.speech import RATE, SENTENCES, is_veiled_speech, pitch_hz, reading, words_kept
from voiceveil.dsp import analysis
from voiceveil.keeps import check_keeps
from voiceveil.models.speaker import SpeakerModel


def contour(audio):
    windows = np.lib.stride_tricks.sliding_window_view(scipy.signal.resample_poly(audio, 3, 2), analysis.WINDOW_SAMPLES)
    return analysis.pitches_hz(windows[::240], pitch_hz(audio))


def melody_match(one, other):
    both = np.stack([contour(one), contour(other)])
    return np.corrcoef(both[:, both.all(0)].argsort().argsort())[0, 1]


@given(st.floats(70, 400), st.floats(70, 400))
def test_the_pitch_of_any_buzz_is_found(hertz, usual_hz):
    phases = np.outer(np.arange(1, 9), 2 * np.pi * hertz * np.arange(analysis.WINDOW_SAMPLES) / 24_000)
    buzz = np.sin(phases).T @ (1 / np.arange(1, 9))
    assert analysis.pitches_hz(buzz[None], usual_hz)[0] == pytest.approx(hertz, rel=0.02)


def test_intonation_follows_the_melody_and_not_the_register():
    speech = np.concatenate([reading(number) for number in ("0870", "0890", "0920")])
    plain, kept = (voiceveil.anonymize(speech, RATE, keep=keep) for keep in ((), "intonation"))
    assert melody_match(speech, kept) > max(0.7, melody_match(speech, plain) + 0.2)
    assert pitch_hz(kept) == pytest.approx(155, rel=0.15) and is_veiled_speech(kept)


def test_by_default_the_melody_rises_and_falls_with_the_speakers():
    speech = np.concatenate([reading(number) for number in ("0870", "0890", "0920")])
    assert melody_match(speech, voiceveil.anonymize(speech, RATE)) > 0.3


def test_sex_picks_the_register(speech):
    raised = scipy.signal.resample_poly(speech, 1, 2)
    assert pitch_hz(voiceveil.anonymize(speech, RATE, voice="female", keep="sex")) < 135
    assert pitch_hz(voiceveil.anonymize(np.tile(raised, 2), RATE, voice="male", keep="sex")) > 190


def test_timbre_is_more_like_the_speaker():
    model, speech = SpeakerModel(), reading("0920")
    plain, kept = (voiceveil.anonymize(speech, RATE, voice="male", keep=keep) for keep in ((), "timbre"))
    speaker = model.embed(reading("0870"))
    assert model.embed(kept) @ speaker > model.embed(plain) @ speaker + 0.1


def test_timbre_keeps_the_words_and_not_the_register(speech):
    kept = voiceveil.anonymize(speech, RATE, keep="timbre")
    assert pitch_hz(kept) == pytest.approx(155, rel=0.17) and is_veiled_speech(kept)
    assert words_kept(lambda each: voiceveil.anonymize(each, RATE, keep="timbre"), SENTENCES) >= 0.5


def test_what_is_kept_does_not_let_noise_through():
    noise = np.random.default_rng(0).normal(0, 0.1, 2 * RATE)
    assert not voiceveil.anonymize(noise, RATE, keep=("intonation", "timbre")).any()


@pytest.mark.parametrize("names", ["accent", "sex,timbre", "nothing, sex", None, [["sex"]]])
def test_a_bad_choice_is_refused(names):
    with pytest.raises(ValueError, match="Choose"):
        check_keeps(names)

import numpy as np
import pytest

import voiceveil
from tests.speech import RATE, reading
from voiceveil.app.store.aliases import draw_seed, resolve_voice
from voiceveil.filter import CallFilter
from voiceveil.models import encoder

pytestmark = pytest.mark.real_draws


def test_each_recording_has_a_draw_of_its_own_unless_it_is_seeded(speech):
    first, second, third, fourth = (voiceveil.anonymize(speech, RATE, seed=seed) for seed in (None, None, 7, 7))
    assert first.any() and not np.array_equal(first, second) and np.array_equal(third, fourth)


def test_the_channels_of_a_recording_share_one_draw(speech):
    assert np.array_equal(*voiceveil.anonymize(np.stack([speech, speech], 1), RATE).T)


@pytest.mark.parametrize(
    ("kind", "seed", "is_kept"),
    [(voiceveil.Filter, None, False), (voiceveil.Filter, 7, True), (CallFilter, None, True)],
)
def test_a_reset_starts_a_new_call_but_a_mute_does_not(speech, kind, seed, is_kept):
    stream = kind(RATE, seed=seed)
    first = stream.process(speech)
    stream.reset()
    assert first.any() and np.array_equal(first, stream.process(speech)) == is_kept


@pytest.mark.parametrize(("pause_s", "renewals"), [(1, 0), (7, 1)])
def test_only_a_long_pause_renews_the_draw(speech, monkeypatch, pause_s, renewals):
    stream, draws, draw = voiceveil.Filter(RATE), [], encoder.Draw
    monkeypatch.setattr(encoder, "PAUSE_THAT_ENDS_A_CALL_S", 3)
    monkeypatch.setattr(encoder, "Draw", lambda seed: draws.append(seed) or draw(seed))
    stream.process(np.concatenate([speech, np.zeros(pause_s * RATE), reading("0880")]))
    assert draws == [None] * renewals


def test_an_alias_keeps_a_secret_draw_and_other_voices_keep_none(as_user):
    assert draw_seed("alias:owl") == draw_seed("alias:owl") != draw_seed("alias:fox")
    assert draw_seed("alias:owl").bit_length() > 128
    assert draw_seed(resolve_voice("alias:owl")) is draw_seed("neutral") is draw_seed("random") is None

import math

import numpy as np
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

from voiceveil.dsp.frames import FRAME_S
from voiceveil.models.codes import ABSENT, CANDIDATES, SILENCE, STATE_COUNT, quantize


def scores(seed):
    return scipy.special.log_softmax(np.random.default_rng(seed).normal(0, 4, (50, STATE_COUNT)), 1).astype(np.float32)


@given(st.integers(0, 999))
def test_the_codes_fit_in_4_kbit_a_second(seed):
    codes = quantize(scores(seed), np.ones(50, bool))
    assert codes.states.max() < STATE_COUNT and codes.ranks.max() <= ABSENT and not codes.ranks[:, 0].any()
    bits = CANDIDATES * math.ceil(math.log2(STATE_COUNT)) + (CANDIDATES - 1) * math.log2(ABSENT + 1)
    assert codes.states.shape == (50, CANDIDATES) and bits / FRAME_S < 4000


@given(st.integers(0, 999))
def test_the_likeliest_sound_keeps_the_largest_share(seed):
    shares = quantize(scores(seed), np.ones(50, bool)).shares()
    assert np.allclose(shares.sum(1), 1)
    assert np.array_equal(shares[np.arange(50), scores(seed).argmax(1)], shares.max(1))


@given(st.integers(0, 999))
def test_frames_without_speech_all_have_the_same_code(seed):
    codes = quantize(scores(seed), np.zeros(50, bool))
    assert (codes.states == SILENCE).all() and (codes.ranks == [0, ABSENT, ABSENT, ABSENT]).all()

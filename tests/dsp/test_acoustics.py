import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voiceveil.dsp.acoustics import FARTHEST_M, index_at, privacy_distance_m, transmission_index


@pytest.mark.parametrize(("snr_db", "index"), [(-15, 0), (-9, 0.2), (0, 0.5), (15, 1)])
def test_in_noise_alone_the_index_is_the_standards(snr_db, index):
    assert transmission_index(np.full((7, 14), 1 / (1 + 10 ** (-snr_db / 10)))) == pytest.approx(index, abs=0.001)


def test_in_the_open_words_carry_until_they_are_9_db_under_the_noise():
    assert index_at(4, 1, 1e4, 0.1, np.full(7, 20 * np.log10(4) - 9)) == pytest.approx(0.2, abs=0.001)
    assert privacy_distance_m(0.5, 5, 0.5, np.full(7, 50.0)) == FARTHEST_M


@given(st.floats(0.05, 3), st.floats(-8, 25), st.floats(0.15, 2), st.floats(-10, 40))
def test_more_noise_never_lets_words_carry_further(microphone_m, direct_db, rt60_s, snr_db):
    noisy, quiet = (privacy_distance_m(microphone_m, direct_db, rt60_s, np.full(7, snr_db + more)) for more in (0, 5))
    assert noisy <= quiet

"""The hash, the encrypted match and the noise, each against what it promises."""

import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voiceveil.link.wire import LinkError
from voiceveil.models.speaker import unit
from voiceveil.privacy import encrypted_match, statistics
from voiceveil.privacy.modular_hash import ModularHash, differing_share, expected_share


def pair_at(cosine, seed=0):
    first, across = np.linalg.qr(np.random.default_rng(seed).normal(size=(128, 2)))[0].T
    return unit(first), unit(cosine * first + np.sqrt(1 - cosine**2) * across)


@given(st.floats(-1, 0.99), st.binary(min_size=32, max_size=32))
def test_hashes_follow_near_distances_under_one_key_and_none_under_two(cosine, key):
    own, other, (first, second) = ModularHash(key, 128), ModularHash(key + b"2", 128), pair_at(cosine)
    assert differing_share(own(first), own(second)) == pytest.approx(expected_share(cosine), abs=0.025)
    assert differing_share(own(first), other(first)) == pytest.approx(0.5, abs=0.025)
    assert cosine > 0 or expected_share(cosine) > 0.48


def test_a_stored_hash_stays_valid():
    point = np.eye(128, dtype=np.float32)[3]
    assert hashlib.sha256(ModularHash(bytes(32), 128)(point)).hexdigest()[:16] == "d05e76947cf1e440"


@pytest.mark.parametrize("cosine", [-0.3, 0.5, 0.95])
def test_the_encrypted_match_gives_the_cosine_and_notices_a_lie(cosine):
    device = encrypted_match.Device(encrypted_match.new_key())
    challenge = encrypted_match.Challenge(*map(device.encrypt, pair_at(cosine)))
    sums = [device.add_up(each) for each in challenge.masked]
    assert challenge.cosine(sums) == pytest.approx(cosine, abs=0.001)
    assert challenge.cosine([sums[0] - 2**20, sums[1]]) == challenge.cosine([sums[0] - 2**20, sums[1] - 2**20]) == -1


def test_another_key_or_rubbish_never_matches():
    owner, thief = (encrypted_match.Device(encrypted_match.new_key()) for _ in range(2))
    template, probe = owner.encrypt(pair_at(1)[0]), thief.encrypt(pair_at(1)[0])
    challenge = encrypted_match.Challenge(template, probe)
    assert challenge.cosine([thief.add_up(each) for each in challenge.masked]) == -1
    for rubbish in (b"rubbish", template[:5_000], owner.encrypt(np.ones(5))):
        with pytest.raises(LinkError):
            encrypted_match.Challenge(template, rubbish)


def test_the_two_most_unlike_devices_give_noise_within_epsilon_of_each_other():
    """Their odds of a first weight over the bound differ by exactly e^epsilon. OpenDP takes no seed."""
    draws = ([statistics.noisy_change(sign * 100 * np.eye(7)[0])[0] for _ in range(1_500)] for sign in (1, -1))
    likely, unlikely = (np.mean(np.array(each) > statistics.LARGEST_CHANGE) for each in draws)
    assert np.log(likely / unlikely) == pytest.approx(statistics.MODEL_EPSILON, abs=0.55)


def test_randomized_answers_give_back_the_share():
    share, low, high = statistics.estimate_share([statistics.randomized(n % 5 == 0) for n in range(4_000)])
    assert share == pytest.approx(0.2, abs=0.075) and 0.04 < high - low < 0.08

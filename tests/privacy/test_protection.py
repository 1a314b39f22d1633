"""The hash, the encrypted match and the noise, each against what it promises."""

import hashlib

import numpy as np
import pytest
import tenseal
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


def hashes_at(cosine):
    return list(map(ModularHash(bytes(32), 128), pair_at(cosine)))


def matched(device, template, probe):
    challenge = encrypted_match.Challenge(template, probe)
    return challenge.differing_share(*map(device.add_up, challenge.masked))


@pytest.mark.parametrize("cosine", [-0.3, 0.5, 1])
def test_the_encrypted_match_gives_the_plain_hashes_score_and_notices_a_lie(cosine):
    device, hashes = encrypted_match.Device(encrypted_match.new_key()), hashes_at(cosine)
    challenge = encrypted_match.Challenge(*map(device.encrypt, hashes))
    first, second = map(device.add_up, challenge.masked)
    assert challenge.differing_share(first, second) == differing_share(*hashes)
    assert challenge.differing_share(first + 2**10, second) == 1
    assert challenge.differing_share(first + 2**10, second + 2**10) == 1


@pytest.mark.parametrize("factor", [0, 20, -20])
def test_a_probe_of_other_numbers_than_signs_never_matches(factor):
    """Scaled up, the faintest likeness would pass for a match."""
    key, (template, probe) = encrypted_match.new_key(), hashes_at(0.2)
    device, context = encrypted_match.Device(key), tenseal.context_from(key)
    signs = 2 * np.unpackbits(np.frombuffer(probe, np.uint8)).astype(int).reshape(2, -1) - 1

    def scaled(by):
        first, second = (tenseal.bfv_vector(context, (by * half).tolist()).serialize() for half in signs)
        return len(first).to_bytes(4) + first + second

    assert matched(device, device.encrypt(template), scaled(1)) == differing_share(template, probe)
    assert matched(device, device.encrypt(template), scaled(factor)) == 1


def test_another_key_or_rubbish_never_matches():
    owner, thief = (encrypted_match.Device(encrypted_match.new_key()) for _ in range(2))
    template, probe = (each.encrypt(hashes_at(1)[0]) for each in (owner, thief))
    assert matched(thief, template, probe) == 1
    for rubbish in (b"rubbish", template[:5_000], template[:-5_000], template[4:]):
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

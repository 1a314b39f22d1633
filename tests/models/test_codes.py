import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from voiceveil.link.packets import Kind, Packet, pack, unpack
from voiceveil.models.codes import CODE_WIDTH, LARGEST_LEVEL, LARGEST_TONE, LEVEL_STEP, quantize
from voiceveil.models.draw import STRENGTH, Draw

seeds = st.integers(0, 999)


def numbers(seed, count=2, spread=1):
    return np.random.default_rng(seed).normal(0, spread, (count, CODE_WIDTH)).astype(np.float32)


@given(seeds, st.lists(st.booleans(), min_size=4, max_size=4))
def test_any_codes_are_coarse_and_cross_a_link_whole(seed, speaking):
    codes = quantize(numbers(seed, spread=4), numbers(seed, spread=4)[:, 0], np.array(speaking))
    assert np.abs(codes.levels).max() <= LARGEST_LEVEL and np.abs(codes.tones).max() <= LARGEST_TONE
    received = unpack(pack(Packet(Kind.CODES, codes=codes), 19)).codes
    assert np.array_equal(received.rows(), codes.rows()) and np.array_equal(received.tones, codes.tones)


@given(seeds)
def test_rounding_moves_no_number_by_more_than_half_a_step(seed):
    heard = numbers(seed).clip(-2, 2)
    assert np.abs(quantize(heard, heard[:, 0], np.ones(4, bool)).rows()[:, :CODE_WIDTH] - heard).max() <= LEVEL_STEP / 2


@given(seeds)
def test_frames_without_speech_all_have_the_same_code(seed):
    codes = quantize(numbers(seed), numbers(seed)[:, 0], np.zeros(4, bool))
    assert codes.is_silent and not codes.rows().any() and not codes.tones.any()


@given(seeds)
def test_a_draw_moves_each_sound_its_own_way_for_the_whole_call(seed):
    held = numbers(seed, 200).repeat(2, 0)
    draw = Draw(seed)
    first, again, other = ((each.disguise(held) - held)[1::2] for each in (draw, draw, Draw(seed + 1)))
    assert np.array_equal(first, again)
    assert first.std(0).mean() > STRENGTH / 4 and (first - other).std() > STRENGTH / 2

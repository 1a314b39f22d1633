import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.speech import RATE, reading
from voiceveil.platform.channel_choice import ChannelChoice, find_channel
from voiceveil.platform.ports import DeviceError


def chosen(channels, block_samples=160, fixed=None):
    choice = ChannelChoice(channels.shape[1], RATE, fixed)
    blocks = np.split(channels.astype(np.float32), range(block_samples, len(channels), block_samples))
    return np.concatenate([choice.process(block) for block in blocks])


def share_of(voice, heard):
    return abs(heard @ voice) / (voice @ voice)


@given(st.integers(2, 18), st.integers(0, 17), st.integers(1, 1000))
def test_a_voice_on_any_one_input_passes_at_full_level(count, channel, block_samples):
    channels = np.random.default_rng(0).normal(0, 1e-3, (len(reading()), count))
    channels[:, channel % count] += reading()
    assert share_of(reading(), chosen(channels, max(16, block_samples))) > 0.98


def test_a_voice_on_two_channels_of_opposed_sign_passes_unchanged(speech):
    assert np.array_equal(chosen(np.stack([speech, -speech], 1)), speech)


@pytest.mark.parametrize("steady", ["hum", "hiss", "offset"])
def test_a_steady_sound_as_loud_as_the_voice_does_not_win(speech, steady):
    other = {
        "hum": np.sqrt(2) * np.sin(2 * np.pi * 60 * np.arange(len(speech)) / RATE),
        "hiss": np.random.default_rng(0).normal(size=len(speech)),
        "offset": np.ones(len(speech)),
    }[steady]
    assert share_of(speech, chosen(np.stack([other * speech.std(), speech], 1))) > 0.98


def test_it_follows_the_voice_to_another_input_unless_the_channel_is_fixed(speech):
    first, second = np.pad(speech, (0, len(speech) + RATE)), np.pad(speech, (len(speech) + RATE, 0))
    channels = np.stack([first, second], 1)
    assert share_of(first, chosen(channels)) > 0.98 and share_of(second, chosen(channels)) > 0.95
    assert np.array_equal(chosen(channels, fixed=0), first)


def test_a_channel_is_named_or_numbered_from_one():
    names = ["aux0", "aux1", "aux2"]
    assert find_channel("AUX2", names, "mic") == find_channel(" 3", names, "mic") == 2
    with pytest.raises(DeviceError, match=r"no channel '0'. Choose one of 1 \(aux0\), 2"):
        find_channel("0", names, "mic")

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from tests.speech import RATE, long_reading
from voiceveil.dsp.masking_sound import CEILING, LOUDEST_RMS, SHAPED, MaskingSound, Recipe


def level_db(audio):
    return 20 * np.log10(audio.std() + 1e-12)


def in_a_loop(speech, recipe, loop_db):
    """The noise reaches the microphone 60 ms later, through a room with an RT60 of half a second."""
    times = np.arange(RATE // 2) / RATE
    room = np.random.default_rng(0).normal(size=len(times)) * 10 ** (-6 * times)
    room *= 10 ** (loop_db / 20) / np.linalg.norm(room)
    sound, heard, played = MaskingSound(recipe, seed=0), np.pad(speech, (0, 2 * RATE)), []
    for start in range(0, len(speech) - 960, 960):
        played.append(sound.process(heard[start : start + 960].clip(-1, 1)))
        heard[start + 960 :][: len(room) + 959] += scipy.signal.fftconvolve(played[-1], room)
    return np.concatenate(played)


@pytest.mark.parametrize("snr_db", [5, 10, 20])
@pytest.mark.parametrize("gain", [0.1, 1])
def test_it_follows_the_speech_level_in_the_band_asked_for(snr_db, gain):
    speech = long_reading() * np.float32(0.5 * gain)
    noise = MaskingSound(Recipe((2_000, 4_000)), snr_db).process(speech)[3 * RATE :]
    hertz, power = scipy.signal.welch(noise, RATE)
    assert abs(level_db(speech[3 * RATE :]) - level_db(noise) - snr_db) < 2.5
    assert power[(hertz > 1_800) & (hertz < 4_200)].sum() > 0.99 * power.sum()


def test_it_starts_softly_and_stays_under_its_ceiling():
    speech = np.tile(long_reading()[: 3 * RATE], 2)
    noise = MaskingSound(Recipe()).process(speech)
    assert level_db(noise[: RATE * 3 // 4]) < level_db(noise[3 * RATE :][: RATE * 3 // 4]) - 6
    loud = MaskingSound(snr_db=0).process(1_000 * speech)
    assert LOUDEST_RMS / 2 < loud[3 * RATE :].std() < 1.1 * LOUDEST_RMS and np.abs(loud).max() <= np.float32(CEILING)


def test_noise_without_speech_does_not_start_it():
    assert not MaskingSound().process(np.random.default_rng(0).normal(0, 0.1, 20 * RATE).astype(np.float32)).any()


@pytest.mark.parametrize("recipe", [SHAPED, Recipe(), Recipe((0, 8_000)), Recipe((200, 700))])
@pytest.mark.parametrize("loop_db", [0, 15, 30])
def test_it_does_not_feed_on_its_own_sound(recipe, loop_db):
    speech = np.pad(long_reading()[: 7 * RATE], (0, 9 * RATE))
    played = in_a_loop(speech, recipe, loop_db)
    growth_db = level_db(played) - level_db(MaskingSound(recipe, seed=0).process(speech))
    assert played.any() and growth_db < 3
    assert not played[9 * RATE :].any()


@given(st.lists(st.integers(0, 2 * RATE), max_size=8))
def test_any_blocks_give_the_same_sound(cuts):
    speech, sound = long_reading()[: 2 * RATE], MaskingSound(seed=0)
    pieces = np.concatenate([sound.process(block) for block in np.split(speech, sorted(cuts))])
    assert pieces.any() and np.allclose(pieces, MaskingSound(seed=0).process(speech), atol=1e-6)

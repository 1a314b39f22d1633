from unittest import mock

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from tests.speech import RATE, reading
from voiceveil.dsp.graph import Chain, Mute, Paced
from voiceveil.dsp.leveller import Leveller, OffsetBlocker
from voiceveil.dsp.limiter import Limiter
from voiceveil.dsp.masker import Masker
from voiceveil.dsp.resample import Resampler
from voiceveil.filter import Filter
from voiceveil.models.anonymizer import Anonymizer
from voiceveil.voices import VOICES

NODES = {
    "up": lambda: Resampler(16_000, 24_000),
    "down": lambda: Resampler(44_100, 24_000, 7_600),
    "round trip": lambda: Paced(Chain(Resampler(11_025, 24_000), Resampler(24_000, 11_025))),
    "offset": lambda: OffsetBlocker(RATE),
    "leveller": Leveller,
    "limiter": lambda: Limiter(RATE),
    "masker": lambda: Masker(RATE),
    "mute": Mute,
    "anonymizer": lambda: Anonymizer(lambda _: VOICES["neutral"]),
    "veil": lambda: Filter(RATE),
    "veil, keeping": lambda: Filter(RATE, keep=("intonation", "timbre")),
    "veil at 44.1 kHz": lambda: Filter(44_100),
    "mask": lambda: Filter(RATE, "mask"),
}
SIGNAL = 8 * reading()[4_000:16_000]
positions = st.integers(0, len(SIGNAL))


@pytest.fixture(scope="module", params=NODES)
def node(request):
    return NODES[request.param]()


def run(node, *blocks):
    # A reset draws new noise, which is made the same here so that two runs can be compared.
    with mock.patch.object(np.random, "default_rng", lambda seed=None: np.random.Generator(np.random.PCG64(seed or 0))):
        node.reset()
    return np.concatenate([node.process(block) for block in blocks])


@given(cuts=st.lists(positions, max_size=30))
def test_any_block_sizes_give_the_same_samples(node, cuts):
    assert np.array_equal(run(node, *np.split(SIGNAL, sorted(cuts))), run(node, SIGNAL))


@given(now=positions, seed=st.integers(0, 99))
def test_the_future_never_changes_the_past(node, now, seed):
    other = np.concatenate([SIGNAL[:now], np.random.default_rng(seed).normal(size=4000).astype(np.float32)])
    past = len(run(node, SIGNAL[:now]))
    assert np.array_equal(run(node, other)[:past], run(node, SIGNAL)[:past])


@given(from_hz=st.sampled_from([8_000, 11_025, 44_100, 192_000]), to_hz=st.sampled_from([8_000, 24_000, 44_100]))
def test_a_resampled_tone_is_that_tone_at_the_declared_delay(from_hz, to_hz):
    resampler = Resampler(from_hz, to_hz)
    output = resampler.process(np.sin(2 * np.pi * 777 * np.arange(from_hz // 5) / from_hz).astype(np.float32))
    expected = np.sin(2 * np.pi * 777 * (np.arange(to_hz // 5) / to_hz - resampler.delay_s))
    assert np.abs(output - expected)[to_hz // 100 :].max() < 0.005


def test_a_tone_above_the_band_does_not_fold_into_it():
    tone = np.sin(2 * np.pi * 20_000 * np.arange(9600) / 48_000).astype(np.float32)
    assert np.abs(Resampler(48_000, 24_000).process(tone)[200:]).max() < 0.002


@pytest.mark.parametrize("gain", [0.01, 1])
def test_the_masking_noise_lies_in_its_band_10_db_under_the_speech(speech, gain):
    noise = Masker(RATE).process(gain * speech) - gain * speech
    hertz, power = scipy.signal.welch(noise, RATE)
    assert 20 * np.log10(np.sqrt(np.mean((gain * speech) ** 2)) / noise.std()) == pytest.approx(10, abs=0.5)
    assert power[(hertz > 900) & (hertz < 6100)].sum() > 0.98 * power.sum()


def test_the_masking_noise_stops_when_the_speech_does(speech):
    assert not Masker(RATE).process(np.pad(speech, (0, 2 * RATE)))[-RATE // 2 :].any()


def test_the_limiter_holds_loud_sound_under_full_scale_and_leaves_the_rest_alone(speech):
    assert np.abs(Limiter(RATE).process(100 * speech)).max() < 1
    assert np.allclose(Limiter(RATE).process(speech), speech, atol=1e-7)

import numpy as np
import pytest

from voiceveil.dsp import vocoder
from voiceveil.dsp.frames import RATE_HZ


def steady(pitch_hz, voicing):
    parameters = np.zeros((100, vocoder.PARAMETER_COUNT), np.float32)
    parameters[:, vocoder.PITCH], parameters[:, vocoder.VOICING] = np.log(pitch_hz), voicing
    parameters[:, vocoder.ENVELOPE] = np.log(0.1)
    return parameters


@pytest.mark.parametrize("pitch_hz", [110, 173, 260])
def test_a_voiced_sound_has_its_power_at_the_harmonics_of_its_pitch(pitch_hz):
    sound = vocoder.Vocoder().speak(steady(pitch_hz, 1), np.ones(100, np.float32))
    power = np.abs(np.fft.rfft(sound * np.hanning(RATE_HZ)))[:4000] ** 2
    assert power[(np.arange(4000) + 2) % pitch_hz <= 4].sum() > 0.98 * power.sum()


@pytest.mark.parametrize("voicing", [0, 1])
def test_the_envelope_sets_the_level_whatever_the_voicing(voicing):
    assert vocoder.Vocoder().speak(steady(200, voicing), np.ones(100, np.float32)).std() == pytest.approx(0.1, rel=0.15)

import pytest

import voiceveil
from tests.speech import RATE, holds_raw_voice, pitch_hz, words_found


@pytest.mark.parametrize(("voice", "hertz"), [("male", 112), ("neutral", 155), ("female", 235)])
def test_each_voice_says_the_words_at_its_own_pitch(speech, voice, hertz):
    output = voiceveil.anonymize(speech, RATE, voice=voice)
    assert pitch_hz(output) == pytest.approx(hertz, rel=0.17)
    assert words_found(output) >= 0.5 and not holds_raw_voice(output)


@pytest.mark.parametrize("voice", ["mine", "", None])
def test_an_unknown_voice_is_refused(voice):
    with pytest.raises(ValueError, match="neutral"):
        voiceveil.Filter(RATE, voice=voice)

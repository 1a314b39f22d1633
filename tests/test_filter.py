import itertools
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile

import voiceveil
from benchmarks.measures.signals import delay_ms
from tests.speech import RATE, SENTENCES, holds_raw_voice, is_veiled_speech, reading, words_found, words_kept
from voiceveil.models import anonymizer
from voiceveil.models.codes import CODE_WIDTH, quantize

MICROPHONES = {
    "plain": lambda x: x,
    "quiet": lambda x: x / 50,
    "loud": lambda x: x * 1000,
    "clipped": lambda x: np.clip(x * 10, -1, 1),
    "shifted": lambda x: x + 0.4,
    "16-bit": lambda x: (x * 32767).astype(np.int16),
    "with a NaN": lambda x: np.where(np.arange(len(x)) == 999, np.nan, x),
}


@pytest.mark.parametrize("microphone", MICROPHONES)
def test_the_words_come_through_and_the_waveform_does_not(microphone):
    def veiled(speech):
        output = voiceveil.anonymize(MICROPHONES[microphone](speech), RATE)
        assert output.shape == speech.shape and output.dtype == np.float32 and np.abs(output).max() <= 1
        assert is_veiled_speech(output)
        return output

    assert words_kept(veiled) >= 0.6


def test_nearly_as_many_words_are_found_as_in_the_untouched_sentences():
    veiled = words_kept(lambda speech: voiceveil.anonymize(speech, RATE), SENTENCES)
    assert veiled >= words_kept(lambda speech: speech, SENTENCES) - 0.12


@pytest.mark.parametrize("rate", [8_000, 44_100, 192_000])
def test_the_words_come_through_at_any_rate(rate):
    def veiled(speech):
        output = voiceveil.anonymize(scipy.signal.resample_poly(speech, rate, RATE), rate)
        return scipy.signal.resample_poly(output, RATE, rate)

    assert words_kept(veiled) >= 0.55


def test_mask_lets_the_raw_voice_through(speech):
    assert holds_raw_voice(voiceveil.anonymize(speech, RATE, level="mask"))


def test_nothing_but_the_codes_reaches_the_output(speech, monkeypatch):
    def output_with_fixed_codes(audio):
        rng = np.random.default_rng(0)
        fixed = lambda *_: quantize(rng.normal(size=(2, CODE_WIDTH)), np.ones(2), np.ones(4, bool))  # noqa: E731
        monkeypatch.setattr(anonymizer.Encoder, "step", fixed)
        return voiceveil.anonymize(audio, RATE)

    output = output_with_fixed_codes(speech)
    assert output.any() and np.array_equal(output, output_with_fixed_codes(np.zeros_like(speech)))


@pytest.mark.parametrize(("level", "tolerance_ms"), [("veil", 8), ("mask", 1)])
def test_the_declared_delay_is_the_true_one(level, tolerance_ms):
    audio, stream = np.concatenate([reading("0870"), reading("0920")]), voiceveil.Filter(RATE, level)
    measured_ms = delay_ms(audio, stream.process(audio), RATE)
    assert measured_ms == pytest.approx(1000 * stream.delay_samples / RATE, abs=tolerance_ms)
    assert stream.delay_s <= 0.16


def test_a_word_after_a_long_silence_keeps_its_beginning(speech):
    def onset_s(audio):
        return np.argmax(np.abs(audio) > 0.1 * np.abs(audio).max()) / RATE

    late = np.pad(speech - speech.mean(), (5 * RATE, 0))
    output = voiceveil.anonymize(late, RATE)
    assert onset_s(output) < onset_s(late) + 0.04


def test_soft_speech_right_after_loud_speech_is_kept(speech):
    output = voiceveil.anonymize(np.concatenate([reading("0880"), speech / 10]), RATE)
    assert words_found(output[-len(speech) :]) >= 0.6


def _load(path, seconds):
    audio, rate = soundfile.read(path, int(seconds * 44_100), dtype="float32", always_2d=True)
    return scipy.signal.resample_poly(audio[:, 0], RATE, rate)


SOUNDS = {
    "silence": lambda: np.zeros(3 * RATE),
    "hiss": lambda: np.random.default_rng(0).normal(0, 0.05, 5 * RATE),
    "hum": lambda: 0.2 * scipy.signal.sawtooth(2 * np.pi * 100 * np.arange(5 * RATE) / RATE),
    "keyboard": lambda: np.concatenate([_load(p, 0.15) for p in sorted(Path("/usr/share/buckle/wav").glob("1*.wav"))]),
    "music": lambda: _load("/usr/share/asterisk/moh/macroform-cold_day.wav", 3),
}


@pytest.mark.parametrize("sound", SOUNDS)
def test_other_sounds_give_silence(sound):
    assert not voiceveil.anonymize(SOUNDS[sound](), RATE).any()


def test_each_channel_is_processed_by_itself(speech):
    output = voiceveil.anonymize(np.stack([speech, np.zeros_like(speech)], 1), RATE, seed=1)
    assert np.array_equal(output[:, 0], voiceveil.anonymize(speech, RATE, seed=1)) and not output[:, 1].any()


def test_no_two_files_channels_or_streams_share_the_noise_of_mask(speech):
    stream = voiceveil.Filter(RATE, "mask")
    outputs = [*voiceveil.anonymize(np.stack([speech, speech], 1), RATE, "mask").T]
    outputs.append(voiceveil.anonymize(speech, RATE, "mask"))
    for _ in range(2):
        stream.reset()
        outputs.append(stream.process(np.pad(speech, (0, stream.delay_samples)))[stream.delay_samples :])
    for first, second in itertools.combinations(outputs, 2):
        # Two independent noises, each 10 dB under the speech, differ by 0.45 of it. Shared noise would cancel.
        assert (first - second).std() > 0.3 * speech.std()


@pytest.mark.parametrize("length", [0, 1, 500])
def test_very_short_audio_keeps_its_length(length):
    assert voiceveil.anonymize(np.zeros(length), RATE).shape == (length,)


def test_mute_is_exact_silence(speech):
    assert not voiceveil.anonymize(speech, RATE, level="mute").any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: voiceveil.Filter(RATE, "off"), "no level 'off'"),
        (lambda: voiceveil.Filter(RATE, seed=-1), "whole number from 0"),
        (lambda: voiceveil.Filter(16), "16 Hz"),
        (lambda: voiceveil.Filter(RATE).process(np.zeros((160, 2))), "one Filter per channel"),
        (lambda: voiceveil.anonymize(np.zeros((2, 16_000)), RATE), "samples, channels"),
        (lambda: voiceveil.anonymize(b"RIFF", RATE), "not real numbers"),
    ],
)
def test_bad_arguments_are_refused_with_the_remedy(call, message):
    with pytest.raises(ValueError, match=message):
        call()

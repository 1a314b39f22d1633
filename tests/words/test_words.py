import dataclasses
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile

from tests.speech import (
    RATE,
    is_veiled_speech,
    long_reading,
    pitch_hz,
    reading,
    saved,
    transcribe,
    words_found,
)
from voiceveil.words.catalog import recognizer_files
from voiceveil.words.phrases import LIVE, Phrase, PhraseCutter, phrases_of
from voiceveil.words.reader import Reader
from voiceveil.words.scribe import Scribe, text_of

NAMED = "0870"  # "and mister john dashwood had then leisure ...", with the name from 0.63 to 1.57 s by pocketsphinx


@pytest.fixture(scope="module")
def scribe(models):
    return Scribe(models)


def sounds():
    rng = np.random.default_rng(0)
    yield np.zeros(8 * RATE)
    yield rng.normal(0, 0.1, 8 * RATE)
    yield 0.2 * np.sin(np.arange(8 * RATE) / 9)
    for path in sorted(Path("/usr/share/asterisk/moh").glob("*.wav"))[:2]:
        yield scipy.signal.resample_poly(soundfile.read(path, 64_000, 160_000)[0], 2, 1)


def test_silence_noise_and_music_give_no_words_even_past_the_speech_detector(scribe):
    for sound in (each.astype(np.float32) for each in sounds()):
        assert not any(words for _, words in scribe.transcribe([*phrases_of([sound]), Phrase(sound, 0)]))


def test_phrases_end_at_pauses_and_never_outgrow_their_limit():
    pause, cutter = np.zeros(RATE, np.float32), PhraseCutter(LIVE)
    first, second = cutter.add(np.concatenate([pause, reading("0880"), pause, reading(), pause]))
    assert 0.7 < first.start_s < 1.3 and first.end_s < 4.4 < second.start_s < 5.3
    running = list(PhraseCutter(LIVE).add(np.tile(reading()[RATE // 2 : -RATE // 2], 14)))
    assert len(running) > 1 and all(each.duration_s <= LIVE.longest_s + 0.05 for each in running)


def test_words_come_with_their_times(scribe):
    ((_, words),) = scribe.transcribe(phrases_of([np.pad(reading(NAMED), (2 * RATE, 0))]))
    john = next(word for word in words if word.text == "John")
    assert "consider how much" in text_of(words) and john.start_s == pytest.approx(2.63, abs=0.3)  # the margin of a cut


def test_a_mark_is_read_as_a_tone_or_a_stand_in(models):
    def read(replacement):
        reader = Reader(dataclasses.replace(models, redact_with=replacement), "neutral")
        return np.concatenate([audio for _, audio in reader.read("I gave the letter to [name].", RATE)])

    hertz, power = scipy.signal.welch(read("tone")[-RATE * 6 // 10 :], RATE)
    assert hertz[power.argmax()] == pytest.approx(800, abs=40) and "someone" in transcribe(read("stand-in"))


def run_file(user, audio, *arguments):
    user.configure(recognizer="openai/whisper-tiny")
    source, target = saved(user.folder / "in.wav", audio), user.folder / "out.wav"
    result = user.voiceveil("file", source, target, *arguments)
    assert result.returncode == 0, result.stderr
    return soundfile.read(target, dtype="float32")[0], result.stderr


def test_a_file_is_spoken_again_and_each_phrase_starts_when_it_did(models, bare):
    audio = np.concatenate([reading("0880"), np.zeros(15 * RATE), reading()])
    spoken, _ = run_file(bare, audio, "--level", "words", "--transcript", "srt")
    assert 0 <= len(spoken) - len(audio) < RATE and is_veiled_speech(spoken) and pitch_hz(spoken) > 160
    assert words_found(spoken[spoken != 0], "he was not young man he might even have been made himself") > 0.7
    subtitles = (bare.folder / "out.srt").read_text()
    assert re.match(r"1\n00:00:00,\d{3} --> 00:00:0\d,\d{3}\nHe was not", subtitles)
    assert re.search(r"00:00:1[78],\d{3} --> .*\nHe might", subtitles) and not spoken[5 * RATE : 17 * RATE].any()


def test_redaction_at_veil_keeps_the_timing_and_lists_each_cut(models, bare):
    (bare.folder / "terms.txt").write_text("consider\n")
    audio = np.stack([reading(NAMED), 0 * reading(NAMED)], 1)
    result, said = run_file(bare, audio, "--redact", "--terms", bare.folder / "terms.txt", "--transcript", "txt")
    hertz, power = scipy.signal.welch(result[int(0.65 * RATE) : int(1.55 * RATE), 0], RATE)
    assert result.shape == audio.shape and power[np.abs(hertz - 800) < 130].sum() > 0.999 * power.sum()
    assert re.search(r"cut 00:00:00\.\d to 00:00:0[12]\.\d: name", said) and ": term" in said
    assert is_veiled_speech(result[9 * RATE // 2 :, 0]) and np.mean(result[9 * RATE // 2 :, 0] != 0) > 0.7
    text = (bare.folder / "out.txt").read_text()
    assert "[name 1]" in text and "[term 1]" in text and "consider" not in text
    assert not re.search("John|ashwood", text + said)


def test_nothing_is_downloaded_unasked_and_a_folder_will_do(models, bare):
    bare.env["HF_HOME"], source = str(bare.folder / "empty"), saved(bare.folder / "in.wav", long_reading()[: 7 * RATE])
    trace = ("strace", "-f", "-e", "trace=connect", "-o", bare.folder / "trace")
    refused = bare.run(
        *trace, sys.executable, "-m", "voiceveil", "file", source, bare.folder / "out.wav", "--level", "words"
    )
    assert refused.returncode == 1 and "--yes" in refused.stderr and not (bare.folder / "out.wav").exists()
    assert "AF_INET" not in (bare.folder / "trace").read_text()
    folder = recognizer_files(models)[0].path().parent
    bare.run(
        *trace,
        sys.executable,
        "-m",
        "voiceveil",
        "file",
        source,
        bare.folder / "out.wav",
        "--transcript=txt",
        f"--recognizer={folder}",
        check=True,
    )
    assert "John" in (bare.folder / "out.txt").read_text() and "AF_INET" not in (bare.folder / "trace").read_text()

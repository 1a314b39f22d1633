import csv
import signal
import sys

import av
import numpy as np
import pytest
import scipy.signal
import soundfile

from benchmarks.measures.signals import delay_ms
from benchmarks.testbed.sound_server import wait_until
from tests.app.files.running import load, names, save_with_ffmpeg, voiceveil_file
from tests.speech import RATE, holds_raw_voice, words_found
from voiceveil.app.audio.writer import FORMATS


def test_a_recording_keeps_its_words_and_timing_and_loses_its_voice(wav, speech, tmp_path):
    assert voiceveil_file(wav, tmp_path / "out.wav").exit_code == 0
    output, rate = soundfile.read(tmp_path / "out.wav")
    assert (rate, output.shape) == (RATE, speech.shape)
    assert abs(delay_ms(speech, output, RATE)) <= 12
    assert words_found(output) >= 0.6 and not holds_raw_voice(output)


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_is_written_and_read_again_with_the_same_length_and_timing(tmp_path, speech, suffix):
    audio = scipy.signal.resample_poly(speech, 3, 1)[:100_001]
    soundfile.write(tmp_path / "in.wav", np.stack([audio, audio], 1), 48_000)
    assert voiceveil_file(tmp_path / "in.wav", tmp_path / f"out{suffix}", "--level", "mask").exit_code == 0
    output, rate = load(tmp_path / f"out{suffix}")
    # Bare AAC has nowhere to note its encoder's padding.
    assert (rate, output.shape[1]) == (48_000, 2) and 0 <= len(output) - len(audio) <= (2048 if suffix == ".aac" else 0)
    assert delay_ms(audio, output[:, 0], rate) == pytest.approx(21 if suffix == ".aac" else 0, abs=1)


@pytest.mark.parametrize(
    ("subtype", "rate", "channels"),
    [("PCM_U8", 8_000, 1), ("PCM_24", 96_000, 6), ("PCM_32", 22_050, 3), ("FLOAT", 192_000, 2), ("DOUBLE", 44_100, 10)],
)
def test_a_wav_of_any_depth_keeps_its_rate_and_the_order_of_its_channels(tmp_path, speech, subtype, rate, channels):
    audio = np.zeros((20_000, channels))
    audio[:, -1] = speech[8_000:28_000]
    soundfile.write(tmp_path / "in.wav", audio, rate, subtype)
    assert voiceveil_file(tmp_path / "in.wav", tmp_path / "out.wav", "--level", "mask").exit_code == 0
    output, output_rate = soundfile.read(tmp_path / "out.wav", always_2d=True)
    assert (output.shape, output_rate) == (audio.shape, rate)
    assert soundfile.info(tmp_path / "out.wav").subtype == subtype.replace("U8", "16")
    assert output[:, -1].any() and not output[:, :-1].any()


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "libopus"), ("a.mp3", "libmp3lame")])
def test_no_tag_and_no_picture_is_carried_over(tmp_path, speech, name, codec):
    source = save_with_ffmpeg(tmp_path / name, speech, codec, video=name != "a.mp3" and "mpeg4")
    assert voiceveil_file(source, tmp_path / "out" / name).exit_code == 0
    assert b"SECRET" in source.read_bytes() and b"SECRET" not in (tmp_path / "out" / name).read_bytes()
    with av.open(tmp_path / "out" / name) as container:
        assert [stream.type for stream in container.streams] == ["audio"]


def test_sound_that_starts_late_in_a_video_stays_in_its_place(tmp_path, speech):
    source = save_with_ffmpeg(tmp_path / "a.mkv", speech, "flac", RATE, video="mpeg4", start_s=0.3)
    assert voiceveil_file(source, tmp_path / "out.wav", "--level", "mask").exit_code == 0
    assert delay_ms(speech, soundfile.read(tmp_path / "out.wav")[0], RATE) == pytest.approx(300, abs=1)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm", ".aiff"])
def test_a_cut_off_file_is_refused_by_name_and_leaves_nothing(wav, tmp_path, suffix):
    cut = tmp_path / f"cut{suffix}"
    voiceveil_file(wav, cut, "--level", "mask")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    result = voiceveil_file(cut, tmp_path / "out/out.wav", "--level", "mask")
    assert result.exit_code == 1 and cut.name in result.stderr and "cut off" in result.stderr
    assert not names(tmp_path / "out")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear Ana,\n" * 99, "not a recording"),
        (b"ffconcat version 1.0\nfile in.wav\n", "not a recording"),
    ],
)
def test_an_empty_or_foreign_file_is_refused_with_the_cause(wav, tmp_path, content, cause):
    (tmp_path / "odd.wav").write_bytes(content)
    result = voiceveil_file(tmp_path / "odd.wav", tmp_path / "out.wav")
    assert result.exit_code == 1 and "odd.wav" in result.stderr and cause in result.stderr
    assert not (tmp_path / "out.wav").exists()


def test_a_damaged_stretch_is_reported_and_the_rest_keeps_its_place(tmp_path, speech):
    source = save_with_ffmpeg(tmp_path / "a.m4a", speech, "aac")
    content = bytearray(source.read_bytes())
    content[5_000:6_000] = b"\x55" * 1_000
    source.write_bytes(content)
    result = voiceveil_file(source, tmp_path / "out.wav", "--level", "mask")
    assert result.exit_code == 0 and "damaged packets" in result.stderr
    assert soundfile.info(tmp_path / "out.wav").frames == pytest.approx(3 * len(speech), abs=48)


def test_a_format_that_cannot_hold_the_recording_is_refused(tmp_path):
    soundfile.write(tmp_path / "in.wav", np.zeros(999), 96_000)
    assert "96000 Hz" in voiceveil_file(tmp_path / "in.wav", tmp_path / "out.mp3").stderr
    assert names(tmp_path) == ["in.wav"]


def test_nothing_is_overwritten_unasked_and_the_input_never(wav, tmp_path):
    (tmp_path / "out.wav").write_text("mine")
    assert "--overwrite" in voiceveil_file(wav, tmp_path / "out.wav").stderr
    assert (tmp_path / "out.wav").read_text() == "mine"
    assert voiceveil_file(wav, tmp_path / "out.wav", "--overwrite").exit_code == 0
    assert soundfile.info(tmp_path / "out.wav").samplerate == RATE
    with pytest.raises(ValueError, match="the input itself"):
        voiceveil_file(wav, wav, "--overwrite")


def test_a_long_silenced_stretch_is_listed(tmp_path, speech):
    noise = np.random.default_rng(0).normal(0, 0.02, 6 * RATE)
    soundfile.write(tmp_path / "in.wav", np.concatenate([speech, noise, speech, np.zeros(5 * RATE)]), RATE)
    remarks = voiceveil_file(tmp_path / "in.wav", tmp_path / "out.wav").stderr
    assert "silenced 0:00:03 to 0:00:10" in remarks and remarks.count("no speech") == 1


def test_a_folder_keeps_its_names_skips_documents_and_goes_past_a_bad_recording(folder, tmp_path):
    (folder / "bad.mp3").write_text("not sound")
    result = voiceveil_file(folder, tmp_path / "out", "--jobs", "2")
    assert result.exit_code == 1 and "consent.pdf" in result.stderr and "bad.mp3" in result.stderr
    assert names(tmp_path / "out") == ["=ana.wav", "day 2/bö.FLAC"]


def test_results_inside_the_input_folder_are_not_taken_for_input(folder):
    for _ in range(2):
        assert voiceveil_file(folder, folder / "out", "--overwrite").exit_code == 0
    assert len(names(folder / "out")) == 2


def test_renamed_results_have_their_key_outside(folder, tmp_path):
    assert voiceveil_file(folder, tmp_path / "out", "--rename").exit_code == 0
    key = tmp_path / "out-key.csv"
    rows = list(csv.DictReader(key.read_text("utf-8-sig").splitlines()))
    assert [row["result"] for row in rows] == names(tmp_path / "out")
    assert [row["result"][:14] for row in rows] == ["recording-0001", "recording-0002"]
    assert sorted(row["original"] for row in rows) == ["./=ana.wav", "./day 2/bö.FLAC"]
    assert key.stat().st_mode & 0o077 == 0
    with pytest.raises(ValueError, match="among the results"):
        voiceveil_file(folder, tmp_path / "new", "--rename", "--key", tmp_path / "new/key.csv")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_job_leaves_nothing(bare, tmp_path, speech, number):
    soundfile.write(tmp_path / "in.wav", np.tile(speech, 200), RATE)
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    command = [sys.executable, "-m", "voiceveil", "file", tmp_path / "in.wav", tmp_path / "out/a.wav"]
    process = bare.start(*command, preexec_fn=default)
    wait_until(lambda: names(tmp_path / "out"))
    process.send_signal(number)
    assert process.wait(30) != 0 and not names(tmp_path / "out") and "Traceback" not in bare.log.read_text()


def test_a_name_without_a_known_format_gets_one_line_and_no_traceback(bare, wav):
    result = bare.voiceveil("file", wav, "out.docx")
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and ".flac" in result.stderr

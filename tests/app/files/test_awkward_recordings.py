"""Files as recorders, editors and people really leave them."""

import gc
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from benchmarks.measures.signals import delay_ms
from tests.app.files.running import encode, load, names, save_with_ffmpeg, voiceveil_file
from tests.speech import RATE, saved
from voiceveil.app.audio.listening import read_start

QUICK = "--level", "mask"


def processed(source, *options, name="out.wav"):
    result = voiceveil_file(source, source.with_name(name), *QUICK, *options)
    assert result.exit_code == 0, result.stderr
    audio, rate = load(source.with_name(name))
    return audio, len(audio) / rate, result.stderr.partition("anonymous.\n")[2]


def test_channels_of_opposite_sign_do_not_cancel(tmp_path, speech):
    heard = read_start(saved(tmp_path / "a.wav", np.stack([speech, -speech], 1)), 60)
    assert np.abs(heard - speech).max() < 1e-3


@pytest.mark.parametrize("stated_bytes", [0, 2 * RATE])
def test_a_wav_is_read_past_a_header_that_was_never_mended(wav, speech, stated_bytes):
    content = bytearray(wav.read_bytes())
    content[4:8], content[40:44] = struct.pack("<I", 36 + stated_bytes), struct.pack("<I", stated_bytes)
    wav.write_bytes(content)
    assert np.array_equal(load(wav)[0][:, 0], speech)


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"ID3\3\0\0\0\0\1\0" + bytes(128), b""), (b"", b"TAG" + b"x" * 125), (b"", b"LIST\x64\0\0\0" + b"x" * 100)],
)
def test_tags_around_a_wav_are_not_taken_for_sound(wav, speech, before, after):
    wav.write_bytes(before + wav.read_bytes() + after)
    assert np.array_equal(load(wav)[0][:, 0], speech)


def test_sound_that_is_left_out_is_named(wav):
    wav.write_bytes(2 * wav.read_bytes())
    assert "were left out" in processed(wav)[2]


def test_a_tag_that_claims_gigabytes_is_refused_before_ffmpeg_believes_it(wav):
    content = wav.read_bytes()
    wav.write_bytes(content[:36] + b"LIST\xf0\xff\xff\x7fINFOINAM\0\xff\xff\x7f" + content[36:])
    assert "longer than the file" in voiceveil_file(wav, wav.with_name("out.wav")).stderr


def test_the_default_track_is_used_unless_another_is_chosen(tmp_path, speech):
    with av.open(tmp_path / "a.mkv", "w") as container:
        streams = [container.add_stream("flac", RATE, layout="mono") for _ in range(2)]
        streams[1].disposition = av.stream.Disposition.default.value
        for stream, audio in zip(streams, (0 * speech, speech), strict=True):
            encode(container, stream, audio)
    audio, _, remarks = processed(tmp_path / "a.mkv")
    assert audio.std() > 0.01 and "track 2 of 2" in remarks
    assert not processed(tmp_path / "a.mkv", "--track", "1", "--overwrite")[0].any()
    assert "up to 2" in voiceveil_file(tmp_path / "a.mkv", tmp_path / "b.wav", "--track", "3").stderr


@pytest.mark.parametrize("name", ["out.m4a", "out.opus"])
def test_the_fourth_of_six_channels_is_no_subwoofers(tmp_path, speech, name):
    source = saved(tmp_path / "a.wav", speech[:, None] * np.eye(6)[3])
    assert processed(source, name=name)[0].std(0) == pytest.approx(processed(source)[0].std(0), rel=0.2, abs=1e-4)


@pytest.mark.parametrize("second_rate", [44_100, 48_000])
def test_joined_mp3_files_are_read_whole_with_no_report_of_damage(tmp_path, speech, second_rate):
    parts = (save_with_ffmpeg(tmp_path / f"{rate}.mp3", speech, "libmp3lame", rate) for rate in (44_100, second_rate))
    (tmp_path / "a.mp3").write_bytes(b"".join(part.read_bytes() for part in parts))
    _, duration_s, remarks = processed(tmp_path / "a.mp3")
    assert duration_s == pytest.approx(2 * len(speech) / RATE, abs=0.15) and "damaged" not in remarks


def test_a_flac_that_was_trimmed_between_frames_is_read_and_remarked(tmp_path, speech):
    with av.open(saved(tmp_path / "whole.flac", speech)) as container:
        end = [packet.pos for packet in container.demux()][8]
    (tmp_path / "a.flac").write_bytes((tmp_path / "whole.flac").read_bytes()[:end])
    audio, _, remarks = processed(tmp_path / "a.flac")
    assert len(audio) == 8 * 4096 and "its header says" in remarks


def test_a_flac_whose_depth_changes_is_read_whole(tmp_path, speech):
    frames = []
    for subtype in ("PCM_16", "PCM_24"):
        soundfile.write(tmp_path / "a.flac", speech, RATE, subtype)
        with av.open(tmp_path / "a.flac") as container:
            frames.append([bytes(packet) for packet in container.demux()])
    header = (tmp_path / "a.flac").read_bytes().partition(frames[1][0])[0]
    (tmp_path / "a.flac").write_bytes(b"".join([header, *frames[1][:6], *frames[0][6:]]))
    assert np.abs(load(tmp_path / "a.flac")[0][:, 0] - speech).max() < 1e-4


@pytest.mark.parametrize(("rate", "kept_rate"), [(384_000, 192_000), (6_000, 8_000)])
def test_a_rate_past_the_filters_is_converted(tmp_path, rate, kept_rate):
    soundfile.write(tmp_path / "a.flac", 0.1 * np.sin(np.arange(rate) * 999 / rate), rate)
    audio, duration_s, remarks = processed(tmp_path / "a.flac")
    assert (len(audio), duration_s) == (kept_rate, 1) and f"converted to {kept_rate} Hz" in remarks


def test_the_pauses_of_a_call_in_amr_are_no_damage(tmp_path):
    speech_frame, comfort_noise, nothing = b"\x3c" + bytes(range(31)), b"\x44" + bytes(5), b"\x7c"
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + 5 * (12 * speech_frame + comfort_noise + 7 * nothing))
    assert processed(tmp_path / "a.amr")[1:] == (2, "")


def test_a_folder_takes_a_recording_by_what_it_holds_whatever_its_ending(folder, tmp_path, speech):
    save_with_ffmpeg(folder / "call.ts", speech, "aac")
    (folder / "code.ts").write_text("let answer = 42;\n")
    assert "code.ts: not a recording" in voiceveil_file(folder, tmp_path / "out", *QUICK).stderr
    assert "call.ts.wav" in names(tmp_path / "out")


def test_a_folder_job_leaves_no_threads_behind(tmp_path, speech):
    (tmp_path / "in").mkdir()
    for number in range(12):
        save_with_ffmpeg(tmp_path / f"in/{number}.m4a", speech[:4000], "aac")
    voiceveil_file(tmp_path / "in/0.m4a", tmp_path / "first.m4a", *QUICK)
    before = len(list(Path("/proc/self/task").iterdir()))
    gc.disable()
    try:
        voiceveil_file(tmp_path / "in", tmp_path / "out", *QUICK)
        assert len(list(Path("/proc/self/task").iterdir())) <= before + 2
    finally:
        gc.enable()


def pictures(path):
    with av.open(path) as container:
        origin_s = container.start_time / av.time_base
        return [(round(frame.time - origin_s, 1), frame.to_ndarray().tobytes()) for frame in container.decode(video=0)]


@pytest.mark.parametrize(
    ("name", "coding", "result"),
    [
        ("a.mp4", "libx264", "a.mp4"),
        ("a.mkv", "libx264", "a.mkv"),
        ("a.ts", "libx264", "a.ts.mkv"),
        ("a.mov", "mpeg4", "a.mov"),
    ],
)
def test_a_picture_is_carried_over_in_step_and_without_tags(tmp_path, speech, name, coding, result):
    source = save_with_ffmpeg(tmp_path / name, speech, "aac", RATE, coding)
    (tmp_path / "out").mkdir()
    assert "Faces" in voiceveil_file(source, tmp_path / "out", "--picture", *QUICK).stderr
    result = tmp_path / "out" / result
    assert pictures(result) == pictures(source) and len(pictures(source)) == 50
    assert abs(delay_ms(load(source)[0][:, 0], load(result)[0][:, 0], RATE)) <= 1
    assert b"SECRET" not in result.read_bytes() and b"x264" not in result.read_bytes()


def test_a_picture_is_never_dropped_without_a_word(tmp_path, speech):
    source = save_with_ffmpeg(tmp_path / "a.mp4", speech, "aac", video="libx264")
    assert "the picture was left out" in processed(source)[2]
    assert "can't hold a picture" in voiceveil_file(source, tmp_path / "b.wav", "--picture").stderr
    assert "Ask for .mkv" in voiceveil_file(source, tmp_path / "b.webm", "--picture").stderr

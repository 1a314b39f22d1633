"""No result ever takes the place of an input, and a second run goes on where the first one stopped."""

import os
import shutil
import signal
import sys

import numpy as np
import pytest

from benchmarks.testbed.sound_server import wait_until
from tests.app.files.running import names, voiceveil_file
from tests.speech import saved
from voiceveil.errors import UserError

QUICK = "--level", "mask"


def contents(folder):
    return {name: (folder / name).read_bytes() for name in names(folder)}


def in_a_subfolder(tmp_path, wav):
    for name in ("study/a.wav", "study/old/a.wav"):
        shutil.copy(wav, saved(tmp_path / name, np.zeros(9)))
    return tmp_path / "study", tmp_path / "study/old"


def linked(link, name="a.wav"):
    def arrange(tmp_path, wav):
        shutil.copy(wav, saved(tmp_path / "store/a.wav", np.zeros(9)))
        (tmp_path / "study").mkdir()
        link(tmp_path / "store/a.wav", tmp_path / "study" / name)
        return tmp_path / "study", tmp_path / "store"

    return arrange


def with_a_link_to_the_results(tmp_path, wav):
    source, target = linked(shutil.copy)(tmp_path, wav)
    (source / "more").symlink_to(target)
    return source, target


def with_a_link_back(tmp_path, wav):
    source, _ = in_a_subfolder(tmp_path, wav)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old").symlink_to(source)
    return source, tmp_path / "out"


@pytest.mark.parametrize(
    "arrange",
    [
        in_a_subfolder,
        *map(linked, (os.symlink, os.link)),
        linked(os.symlink, "b.wav"),
        with_a_link_to_the_results,
        with_a_link_back,
    ],
)
def test_no_layout_lets_overwrite_replace_an_original(tmp_path, wav, arrange):
    source, target = arrange(tmp_path, wav)
    before = contents(tmp_path)
    with pytest.raises(UserError, match="input"):
        voiceveil_file(source, target, "--overwrite", *QUICK)
    assert contents(tmp_path) == before


def test_a_transcript_never_replaces_the_terms(tmp_path, wav):
    (tmp_path / "out.txt").write_text("insulin\n")
    with pytest.raises(UserError, match="the input itself"):
        voiceveil_file(wav, tmp_path / "out.wav", "--terms", tmp_path / "out.txt", "--transcript", "txt", "--overwrite")


def test_two_recordings_never_share_one_result(folder, tmp_path, wav):
    for name in ("a.au", "a.au.wav"):
        shutil.copy(wav, folder / name)
    with pytest.raises(UserError, match="Two files"):
        voiceveil_file(folder, tmp_path / "out", "--overwrite")


def test_a_second_run_does_only_what_is_missing_or_changed(folder, tmp_path):
    out = tmp_path / "out"
    voiceveil_file(folder, out, *QUICK)
    first = contents(out)
    (out / "=ana.wav").unlink()
    again = voiceveil_file(folder, out, *QUICK)
    assert again.exit_code == 0 and "finished 1 of 2" in again.stderr
    assert contents(out).keys() == first.keys() and contents(out)["day 2/bö.FLAC"] == first["day 2/bö.FLAC"]


def test_results_of_weaker_options_never_count_as_finished(folder, tmp_path):
    voiceveil_file(folder, tmp_path / "out", *QUICK)
    again = voiceveil_file(folder, tmp_path / "out")
    assert again.exit_code == 1 and again.stderr.count("--overwrite") == 2


def test_a_killed_run_with_new_names_goes_on_under_the_same_key(bare, speech):
    source, out, key = bare.folder / "in", bare.folder / "out", bare.folder / "out-key.csv"
    for number in range(8):
        saved(source / f"{number}.wav", np.tile(speech, 40))
    process = bare.start(sys.executable, "-m", "voiceveil", "file", source, out, "--rename", *QUICK)
    wait_until(lambda: (out / "recording-0001.wav").exists())
    process.send_signal(signal.SIGKILL)
    process.wait()
    before = key.read_bytes(), (out / "recording-0001.wav").read_bytes()
    assert "An earlier run finished" in bare.voiceveil("file", source, out, "--rename", *QUICK, check=True).stderr
    assert len(list(out.glob("recording-*"))) == 8
    assert (key.read_bytes(), (out / "recording-0001.wav").read_bytes()) == before


def test_the_key_of_other_recordings_is_never_used_or_replaced(folder, tmp_path, wav):
    voiceveil_file(folder, tmp_path / "out", "--rename", *QUICK)
    shutil.copy(wav, folder / "later.wav")
    with pytest.raises(UserError, match="in use"):
        voiceveil_file(folder, tmp_path / "out", "--rename", "--overwrite", *QUICK)

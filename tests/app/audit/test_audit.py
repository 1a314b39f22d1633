import json

import jiwer
import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import voiceveil
from tests.speech import RATE, long_reading, other_reader, reading, saved
from voiceveil.app.audit.attacks import Trials
from voiceveil.app.audit.changed_words import edits
from voiceveil.app.audit.material import gather
from voiceveil.app.audit.table import read_table

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Ten voices, made of two men at five speeds, in three excerpts each."""
    folder = tmp_path_factory.mktemp("audit")
    for number in range(10):
        source = (long_reading()[: 9 * RATE], other_reader())[number % 2]
        voice = scipy.signal.resample_poly(source, 100, 74 + 14 * (number // 2)).astype(np.float32)
        for part, audio in enumerate(np.array_split(voice, 3)):
            saved(folder / f"original/p{number}/{part}.wav", audio)
            saved(folder / f"quieter/p{number}/{part}.flac", audio / 2)
            saved(folder / f"veiled/p{number}/{part}.wav", voiceveil.anonymize(audio, RATE))
    saved(folder / f"original/p0/{HOSTILE}.wav", reading())
    return folder


def audit(user, *arguments):
    result = user.voiceveil("audit", *arguments, "--json", cwd=user.folder)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_it_tells_a_real_anonymization_from_none_and_writes_one_page(bare, corpus):
    weak, strong = (audit(bare, corpus / "original", corpus / name, "--no-words") for name in ("quieter", "veiled"))
    assert weak["verdict"] == "linkable" and weak["eer_ignorant"] < 10 and weak["identified"] > 80
    low, high = strong["eer_ignorant_interval"]
    assert 20 < low < strong["eer_ignorant"] < high and strong["eer_original"] == weak["eer_original"]
    page = (bare.folder / "audit-2.html").read_text()
    assert "&lt;img src=x" in page and HOSTILE not in page and page.count("<svg") == 4
    assert "<script" not in page and "http:" not in page and "https:" not in page


def test_wrong_labels_make_the_verifier_weak_so_there_is_no_verdict(bare, corpus):
    rows = [f"p{number}/{part}.wav;s{(number + 3 * part) % 10}" for number in range(10) for part in range(3)]
    (bare.folder / "who.csv").write_text("\n".join(["File;Speaker", *rows]))
    found = audit(bare, corpus / "original", corpus / "veiled", "--speakers", "who.csv", "--no-words")
    assert found["verdict"] is None and "even on the originals" in found["explanation"]


def test_two_files_get_their_changed_words_and_no_verdict(models, bare):
    bare.configure(recognizer=models.recognizer)
    whole, half = np.append(reading("0880"), reading()), np.append(reading("0880"), 0 * reading())
    found = audit(bare, saved(bare.folder / "a.wav", whole), saved(bare.folder / "b.wav", half))
    assert found["verdict"] is None and "10 speakers" in found["explanation"] and 40 < found["words_changed"] < 75


def test_an_interview_is_audited_by_its_turns_at_its_length_and_for_what_redaction_left(models, bare):
    bare.configure(recognizer=models.recognizer)
    talk = np.concatenate([np.tile(reading("0880"), 14), np.tile(other_reader(), 4), reading("0870")])
    first_s, second_s = (14 * len(reading("0880"))) / RATE, (len(talk) - len(reading("0870"))) / RATE
    rows = [(0, first_s, "A", "", "keep"), (first_s, second_s, "B", "", "keep"), (1, 1.1, "A", "Mr Dashwood", "cut")]
    lines = ["start,end,speaker,text,action", *(",".join(map(str, row)) for row in rows)]
    (bare.folder / "sheet.csv").write_text("\n".join(lines))
    sides = saved(bare.folder / "a.wav", talk), saved(bare.folder / "b.wav", talk / 2)
    found = audit(bare, *sides, "--sheet", "sheet.csv", "--no-words")
    assert (found["speakers"], found["eer_ignorant"], found["eer_long"]) == (2, 0, 0) and found["long_seconds"] > 15
    assert not any(found[key] for key in found if key.endswith("_interval"))
    assert audit(bare, *sides, "--sheet", "sheet.csv", "--no-words", "--leave-out", "b")["speakers"] == 1
    (bare.folder / "sheet.csv").write_text("\n".join([lines[0], "0,9,A,,keep", "9,10,A,Mr Dashwood,cut"]))
    found = audit(bare, *(saved(side, reading("0870")) for side in sides), "--sheet", "sheet.csv")
    left = [(each["is_known"], each["time_s"]) for each in found["redaction_left"]]
    assert (
        left[-1] == (True, pytest.approx(0.8, abs=0.6))
        and "Dashwood" not in (bare.folder / found["report"]).read_text()
    )


def test_two_speakers_with_one_short_recording_each_get_a_page(bare):
    for side in ("a", "b"):
        saved(bare.folder / side / "p1/0.wav", reading()), saved(bare.folder / side / "p2/0.wav", reading("0880"))
    assert audit(bare, "a", "b", "--no-words")["verdict"] is None and "<svg" in (bare.folder / "audit.html").read_text()


def test_a_verifier_that_is_none_is_named(bare, corpus):
    result = bare.voiceveil("audit", corpus / "original", corpus / "veiled", "--verifier", __file__, cwd=bare.folder)
    assert result.returncode == 1 and "WeSpeaker convention" in result.stderr


def test_renamed_results_are_paired_by_their_key(bare, corpus):
    bare.voiceveil("file", corpus / "quieter", bare.folder / "out", "--rename", "--level", "mask", check=True)
    pairs = gather(corpus / "quieter", bare.folder / "out", None, bare.folder / "out-key.csv").pairs
    assert len(pairs) == 30 and len({pair.speaker for pair in pairs}) == 10


@pytest.mark.parametrize(
    "text",
    [
        "file,speaker,sex\na.wav,Zoë,F\nb.wav,P 2,\n",
        "\ufeffsep=;\r\nMy study;;\r\n;;\r\nSpeaker ID;Gender;File name;\r\n"
        "zoë ;female;A.wav;\r\n;;;\r\nP  2;n/a;b.wav;\r\n",
        'Recording\tnotes\tParticipant\tSEX\n"a.wav"\t"one, two\nthree"\tZoe\u0308\tw\nb.wav\t\tp 2',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "who.csv").write_bytes(text.encode())
    rows = [(row.file, row.speaker, row.sex) for row in read_table(tmp_path / "who.csv")]
    assert rows == [("a.wav", "zoë", "f"), ("b.wav", "p 2", "")]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"file,speaker\na.wav,\n", "line 2"), (b"a,b\n1,2\n", "headings"), (b"PK\3\4\0", "UTF-8")]
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "who.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_table(tmp_path / "who.csv")


@pytest.mark.parametrize(("gap", "expected"), [(0, 50), (2, 15.9), (9, 0)])
def test_the_error_rate_is_that_of_two_normal_curves(gap, expected):
    rng = np.random.default_rng(0)
    first, second = rng.integers(5, size=(2, 20_000)).astype(str)
    rate, low, high = Trials(rng.normal(size=20_000) + gap * (first == second), first, second).error_rate()
    assert rate == pytest.approx(expected, abs=1) and low <= rate <= high
    assert Trials(np.ones(20_000), first, second).error_rate()[0] == 50


@given(*[st.lists(st.sampled_from("abc"), min_size=1, max_size=9)] * 2)
def test_edits_are_counted_as_jiwer_counts_them(before, after):
    assert edits(before, after, False) == (
        round(jiwer.wer(" ".join(before), " ".join(after)) * len(before)),
        len(before),
    )

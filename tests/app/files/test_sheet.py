import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voiceveil.app.files.pseudonyms import numbered
from voiceveil.app.files.rows import Action, Row, completed
from voiceveil.app.files.sheet import read_sheet, rows_by_recording, write_sheet
from voiceveil.app.files.transcript import Line, lines_of, render, with_pseudonyms
from voiceveil.errors import UserError
from voiceveil.words.recognizer import Word


def said(text, start_s=0, speaker="Speaker 1", typed=None, **fields):
    """A row in which each word takes a second."""
    heard = tuple(Word(word, start_s + n, start_s + n + 1) for n, word in enumerate(text.split()))
    return Row(start_s, start_s + len(heard), speaker, typed or text, heard=heard, **fields)


def text_of(*rows, timing_kept=True):
    return " ".join(line.text for line in lines_of(completed(list(rows)), timing_kept))


@given(st.lists(st.text("=+-@' ,;\"1aé", min_size=1).map(lambda text: " ".join(text.split())), min_size=1, max_size=4))
def test_a_sheet_reads_back_as_written_and_no_cell_is_a_formula(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("sheet") / "sheet.csv"
    rows = [
        Row(n, n + 0.5, "=A1", text, Action.CUT, text, 1, (Word("=x", n, n + 0.25),)) for n, text in enumerate(texts)
    ]
    write_sheet(path, {"=a/b.wav": rows})
    assert read_sheet(path) == {"=a/b.wav": rows}
    cells = [cell for row in csv.reader(io.StringIO(path.read_text("utf-8-sig"))) for cell in row]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


@pytest.mark.parametrize(
    "text",
    [
        'start,end,speaker,text,action\n1.5,75.25,Zoë,"Yes, I did.",keep\n1234.5,1235,Zoë,,cut\n',
        "\ufeffMy study;;\r\n;;\r\nAction;Start (s);End;Notes;Speaker;Text;\r\nKeep ;1,5;75,25;x;Zoë;Yes, I did.;\r\n"
        ";;;;\r\nCUT;1.234,50;1235;;zoë \r\n",
        'start\tend\tspeaker\ttext\taction\n0:01.5\t1:15,25\tZoe\u0308\t"Yes,\nI did."\tkeep\n'
        "0:20:34.5\t1235 s\tZoë\t\tcut",
    ],
)
def test_a_sheet_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "sheet.csv").write_bytes(text.encode())
    rows = [Row(1.5, 75.25, "Zoë", "Yes, I did."), Row(1234.5, 1235, "Zoë", "", Action.CUT)]
    assert rows_by_recording(tmp_path / "sheet.csv", ["a.wav"], False) == {"a.wav": rows}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.wav,1,2,A,hi,cutt", "line 2: action is 'cutt'"),
        ("a.wav,1,2,A,hi,", "line 2: action"),
        ("a.wav,01. Mai,2,A,hi,cut", "line 2: start is '01. Mai'"),
        ("a.wav,3,2,A,hi,cut", "line 2: it starts at 3"),
        ("a.wav,1,nan,A,hi,cut", "line 2: end"),
        ("a.wav,1,2,A,hi [Ana,keep", "line 2: the text has a square bracket"),
        ("a.wav,1,2,A,hi [Ana],keep", "line 2: the times of the words"),
        ("other.wav,1,2,A,hi,cut", "rows for other.wav"),
        (",1,2,A,hi,cut", "has no file"),
    ],
)
def test_a_row_that_is_not_understood_is_refused_with_its_cause(tmp_path, row, cause):
    (tmp_path / "sheet.csv").write_text(f"file,start,end,speaker,text,action\n{row}\n")
    with pytest.raises(UserError, match=cause):
        rows_by_recording(tmp_path / "sheet.csv", ["a.wav", "b.wav"], True)


def test_an_added_cut_takes_its_words_out_of_the_text():
    sentence = said("I met Ana Berg there")
    assert text_of(sentence, Row(2.1, 3.9, action=Action.CUT)) == "I met [cut] there"
    assert text_of(sentence, Row(2.1, 3.9, action=Action.SILENCE), timing_kept=False) == "I met there"
    assert "Berg" not in text_of(sentence, Row(2.1, 3.1, text="Ana Berg", action=Action.CUT))
    assert "Ana" not in text_of(Row(0, 5, text="I met Ana Berg there"), Row(2.2, 2.6, action=Action.CUT))


@pytest.mark.parametrize("timing_kept", [True, False])
@pytest.mark.parametrize(
    ("typed", "shown"),
    [("I met [Ana Berg] there", "[cut]"), ("I met [Hanna] Burg there", "[cut]"), ("I met [name 3] there", "[name 3]")],
)
def test_words_in_square_brackets_are_cut_from_sound_and_text(typed, shown, timing_kept):
    row = said("I met Ana Berg there", typed=typed)
    (cut,) = (each for each in completed([row]) if each.action is Action.CUT)
    assert 1.7 < cut.start_s < 2 and 4 < cut.end_s < 4.3
    assert text_of(row, timing_kept=timing_kept) == f"I met {shown} there"


def test_a_word_under_a_cuts_margin_is_in_the_text_only_if_it_is_heard():
    name = Row(1.2, 3, "Speaker 1", "Ana.", Action.CUT, "name 1", heard=(Word("Ana.", 1.2, 3),))
    assert text_of(said("I met"), name) == "I [name 1]."
    assert text_of(said("I met"), name, timing_kept=False) == "I met [name 1]."


def test_one_person_has_one_pseudonym_and_two_have_two():
    names = ["John Dashwood", "Anna Berg,", "Jon's", "Dashwood.", "Anna Lind", "Anna", "Berg"]
    rows = numbered([Row(n, n + 1, "", text, Action.CUT, "name") for n, text in enumerate(names)], "en")
    assert [row.label[-1] for row in rows] == list("1211342")


def test_a_name_that_was_cut_does_not_come_back_as_a_speakers():
    rows = [said("Hello", speaker="Anna"), said("Anna Berg", 5, action=Action.CUT, label="name 1")]
    assert [line.speaker for line in with_pseudonyms(lines_of(rows, True), rows)] == ["[name 1]", "Speaker 1"]


def test_transcripts_name_the_speakers_and_keep_text_from_being_markup():
    lines = [Line("Is 1 < 2 & so?", 0, 1, "<b>"), Line("Say.", 1, 2, "<b>"), Line("Yes.", 3661.5, 3662, "B")]
    assert render(lines, "txt", True) == "<b>: Is 1 < 2 & so? Say.\n\nB: Yes.\n"
    assert render(lines, "srt", True).startswith("1\n00:00:00,000 --> 00:00:01,000\n(b): Is 1 ( 2 & so?\n\n2\n")
    cues = render(lines, "vtt", True).split("\n\n")
    assert cues[:2] == ["WEBVTT", "00:00:00.000 --> 00:00:01.000\n<v &lt;b&gt;>Is 1 &lt; 2 &amp; so?"]
    assert cues[3] == "01:01:01.500 --> 01:01:02.000\n<v B>Yes."

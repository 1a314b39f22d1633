"""Review, then render: a researcher's way through an interview of two real readers."""

import csv
import shutil

import numpy as np
import pytest
import scipy.signal
import soundfile

from tests.app.files.running import interview, names, voiceveil_file
from tests.speech import RATE, holds_raw_voice, is_veiled_speech, other_reader, pitch_hz, reading, saved
from voiceveil.errors import UserError
from voiceveil.words.whisper import WhisperRecognizer

TRACKS, ENDS = interview()


@pytest.fixture(scope="module")
def first_run(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("interview")
    (folder / "terms.txt").write_text("1. consider\n2. insulin - his drug\n")
    result = voiceveil_file(
        *(saved(folder / "in.wav", TRACKS.sum(1)), folder / "out.wav", "--sheet", folder / "sheet.csv"),
        *("--terms", folder / "terms.txt", "--transcript", "txt", "--recognizer", models.recognizer),
    )
    assert result.exit_code == 0, result.stderr
    return folder, result.stderr


@pytest.fixture
def rows(first_run):
    return list(csv.DictReader((first_run[0] / "sheet.csv").read_text("utf-8-sig").splitlines()))


@pytest.fixture
def cards_kept(rows):
    """The second reader names playing cards, which are taken for numbers and addresses. She undoes those cuts."""
    return [row | {"action": "keep"} if row["speaker"] == "Speaker 2" else row for row in rows]


@pytest.fixture
def rendered(first_run, tmp_path, monkeypatch):
    """Saves the rows as a German spreadsheet would, and renders them with no recognizer at hand."""
    monkeypatch.delattr(WhisperRecognizer, "recognize")

    def render(rows, *options, source=first_run[0] / "in.wav"):
        with (tmp_path / "mended.csv").open("w", newline="") as file:
            file.write("Interview 1;;;\r\n")
            table = csv.DictWriter(file, list(rows[0]), delimiter=";")
            table.writeheader()
            table.writerows(row | {key: str(row[key]).replace(".", ",") for key in ("start", "end")} for row in rows)
        arguments = "--from-sheet", tmp_path / "mended.csv", "--transcript", "txt", "--overwrite", *options
        result = voiceveil_file(source, tmp_path / "out.wav", *arguments)
        assert result.exit_code == 0, result.stderr
        return soundfile.read(tmp_path / "out.wav", dtype="float32")[0], (tmp_path / "out.txt").read_text()

    return render


def between(audio, start_s, end_s):
    return audio[round(start_s * RATE) : round(end_s * RATE)]


def is_tone(audio):
    hertz, power = scipy.signal.welch(audio, RATE)
    return power[np.abs(hertz - 800) < 130].sum() > 0.999 * power.sum() > 0


def is_high(audio):
    return [bool(pitch_hz(turn) > 165) for turn in np.split(audio, ENDS)]


def test_the_sheet_holds_the_names_and_the_results_do_not(first_run, rows):
    folder, said = first_run
    name = next(row for row in rows if "John" in row["text"])
    assert (name["action"], name["label"], name["speaker"]) == ("cut", "name 1", "Speaker 1")
    assert float(name["start"]) < 0.63 and 1.57 < float(name["end"]) < 2.1
    assert (folder / "sheet.csv").stat().st_mode & 0o077 == 0
    text, audio = (folder / "out.txt").read_text(), soundfile.read(folder / "out.wav")[0]
    assert [turn[:9] for turn in text.split("\n\n")] == ["Speaker 1", "Speaker 2"] * 2
    assert "[name 1]" in text and "John" not in text + said and is_tone(between(audio, 0.63, 1.57))
    assert "Term 'consider': 1 found" in said and "Term 'insulin': 0 found" in said
    assert is_high(audio)[:3] == [False, True, False]


def test_an_unchanged_sheet_gives_the_same_text_cuts_and_voices(first_run, rows, rendered):
    audio, text = rendered(rows)
    assert text == (first_run[0] / "out.txt").read_text() and len(audio) == len(TRACKS)
    assert is_tone(between(audio, 0.63, 1.57)) and is_high(audio)[:3] == [False, True, False]


def test_cuts_are_undone_and_added_speakers_mended_and_words_corrected(cards_kept, rendered):
    for row in (rows := cards_kept):
        row["action"] = "keep" if "John" in row["text"] else row["action"]
        row["text"] = row["text"].replace("woman", "[woman]").replace("John", "Jonathan")
        row["speaker"] = "speaker 1" if float(row["end"]) * RATE > ENDS[2] + RATE / 2 else row["speaker"]
    audio, text = rendered([*rows, {"start": 5, "end": 6, "action": "cut", "label": "her town"}])
    assert "Jonathan" in text and "[her town]" in text and "woman" not in text and text.count("Speaker 2") == 1
    assert is_veiled_speech(between(audio, 0.3, 1.8)) and is_tone(between(audio, 5.02, 5.98))
    woman_s = ENDS[1] / RATE + 2.2  # by pocketsphinx
    assert is_tone(between(audio, woman_s - 0.15, woman_s + 0.15)) and is_high(audio)[1::2] == [True, False]


def test_sound_that_lies_in_no_row_is_silent(rows, rendered):
    audio, text = rendered([row for row in rows if row["speaker"] == "Speaker 1"], "--level", "mask")
    assert not audio[ENDS[0] + RATE // 2 : ENDS[1] - RATE // 2].any() and "Speaker 2" not in text


def test_speech_that_the_recognizer_skips_is_silenced_and_listed(models, tmp_path, monkeypatch):
    recognize = WhisperRecognizer.recognize

    def skipping(self, phrase):
        return [word for word in recognize(self, phrase) if not 0.55 < (word.start_s + word.end_s) / 2 < 1.6]

    monkeypatch.setattr(WhisperRecognizer, "recognize", skipping)
    options = "--redact", "--level", "mask", "--recognizer", models.recognizer
    said = voiceveil_file(saved(tmp_path / "in.wav", reading("0870")), tmp_path / "out.wav", *options).stderr
    audio = soundfile.read(tmp_path / "out.wav")[0]
    assert not between(audio, 0.8, 1.4).any() and between(audio, 2, 6).std() > 0.01
    assert "no words were recognized" in said


def test_at_words_each_turn_starts_when_it_did_in_a_voice_of_its_own(cards_kept, rendered):
    audio, text = rendered(
        rows := cards_kept, "--level", "words", "--speaker-voice", "1=female", "--speaker-voice", "2=male"
    )
    assert 0 <= len(audio) - len(TRACKS) < RATE and not holds_raw_voice(audio) and "[name 1]" in text
    assert is_high(audio[: len(TRACKS)]) == [True, False, True, False]
    first = next(row for row in rows if row["speaker"] == "Speaker 2" and row["text"])
    start_s = float(first["heard"].partition("-")[0])
    audio, _ = rendered([first], "--level", "words")
    assert np.flatnonzero(audio)[0] / RATE == pytest.approx(start_s, abs=0.05)


@pytest.mark.parametrize("level", ["veil", "words"])
def test_the_interviewer_keeps_their_voice_and_the_protected_one_never_passes(rows, rendered, level):
    audio, _ = rendered(rows, "--level", level, "--speaker-voice", "Speaker 1=own")
    turn = slice(ENDS[1], ENDS[2])
    assert np.mean(np.abs(audio[turn] - TRACKS[turn, 0]) < 1e-4) > 0.7
    assert not holds_raw_voice(np.concatenate([between(audio, 0.63, 1.57), *np.split(audio, ENDS)[1::2]]))


def test_the_real_voice_stops_where_the_other_talks_over_it_or_has_the_wrong_label(cards_kept, rendered, tmp_path):
    mixed, start = TRACKS.sum(1), ENDS[1] + 2 * RATE
    mixed[start : start + 2 * RATE] += other_reader()[: 2 * RATE]
    overlap = {"start": start / RATE, "end": start / RATE + 2, "speaker": "Speaker 2", "action": "keep"}
    for row in (rows := cards_kept):
        row["speaker"] = "Speaker 1" if float(row["end"]) * RATE > ENDS[2] + RATE / 2 else row["speaker"]
    audio, _ = rendered([*rows, overlap], "--speaker-voice", "1=own", source=saved(tmp_path / "in.wav", mixed))
    assert holds_raw_voice(audio[: ENDS[0]], reading("0870"))
    for protected in (slice(ENDS[0], ENDS[1]), slice(start, start + 2 * RATE), slice(ENDS[2], None)):
        assert is_veiled_speech(audio[protected], mixed[protected])


def test_the_real_voice_is_given_only_by_a_checked_sheet(wav, tmp_path):
    with pytest.raises(UserError, match="--from-sheet"):
        voiceveil_file(wav, tmp_path / "out.wav", "--speakers", "2", "--speaker-voice", "1=own")


def test_people_with_a_channel_each_get_their_own_rows(models, tmp_path):
    source = saved(tmp_path / "in.wav", TRACKS + 0.2 * TRACKS[:, ::-1])
    voiceveil_file(source, tmp_path / "out.wav", "--sheet", tmp_path / "s.csv", "--recognizer", models.recognizer)
    found = csv.DictReader((tmp_path / "s.csv").read_text("utf-8-sig").splitlines())
    assert {(row["speaker"], row["channel"]) for row in found} == {("Speaker 1", "1"), ("Speaker 2", "2")}
    for number, turn in enumerate(np.split(soundfile.read(tmp_path / "out.wav")[0], ENDS)):
        assert turn[:, 1 - number % 2].std() < turn[:, number % 2].std() / 3


def test_a_folder_has_one_sheet_which_no_later_run_takes_from_her(models, tmp_path, speech):
    source, out, sheet = tmp_path / "in", tmp_path / "out", tmp_path / "sheet.csv"
    saved(source / "b/ana.wav", speech), saved(source / "silent.wav", 0 * speech)
    first = source, out, "--rename", "--level", "mask", "--recognizer", models.recognizer
    with pytest.raises(UserError, match="among the results"):
        voiceveil_file(*first, "--sheet", out / "sheet.csv")
    assert voiceveil_file(*first, "--sheet", sheet).exit_code == 0
    written = sheet.read_bytes()
    (out / "recording-0002.wav").unlink()
    assert voiceveil_file(*first, "--sheet", sheet).exit_code == 0 and sheet.read_bytes() == written
    sheet.write_bytes(written.replace(b"Speaker 1", b"Interviewer"))
    with pytest.raises(UserError, match="may hold corrections"):
        voiceveil_file(*first, "--sheet", sheet, "--overwrite")
    assert voiceveil_file(*first, "--from-sheet", sheet, "--overwrite", "--transcript", "vtt").exit_code == 0
    assert len(names(out)) == 4 and "<v Interviewer>" in "".join(path.read_text() for path in out.glob("*.vtt"))
    shutil.copy(source / "b/ana.wav", source / "new.wav")
    assert "no row for it" in voiceveil_file(source, tmp_path / "more", "--from-sheet", sheet).stderr


def test_a_far_quieter_speaker_is_kept_where_the_turns_are_known_and_else_listed(tmp_path, speech):
    source = saved(tmp_path / "in.wav", np.concatenate([speech, speech, other_reader()[: 4 * RATE] / 40]))
    turn_s = 2 * len(speech) / RATE
    assert "silenced 0:00:0" in voiceveil_file(source, tmp_path / "alone.wav").stderr
    (tmp_path / "s.csv").write_text(f"start,end,speaker,text,action\n0,{turn_s},A,,keep\n{turn_s},11,B,,keep\n")
    assert "silenced" not in voiceveil_file(source, tmp_path / "out.wav", "--from-sheet", tmp_path / "s.csv").stderr
    assert is_veiled_speech(between(soundfile.read(tmp_path / "out.wav")[0], turn_s + 1, 11))

"""Reads a table of speakers, as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from voiceveil.errors import UserError

LARGEST_BYTES = 8_000_000
_HEADINGS = {
    "file": ("file", "filename", "path", "filepath", "recording", "audio", "audiofile", "utterance", "original", "id"),
    "speaker": ("speaker", "speakerid", "speakername", "participant", "participantid", "person", "interviewee"),
    "sex": ("sex", "gender"),
}
_SEXES = dict.fromkeys(("f", "female", "w", "woman"), "f") | dict.fromkeys(("m", "male", "man"), "m")
_UNKNOWN = ("", "-", "?", "na", "n/a", "#n/a", "null", "none", "unknown")
_FORM = "Save it as CSV in UTF-8, with the columns file, speaker and, if you like, sex."


@dataclass(frozen=True)
class Row:
    """Without a `file`, a row only gives a speaker's sex."""

    line: int
    file: str | None
    speaker: str
    sex: str


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _columns(cells: list[str]) -> dict[str, int]:
    headings = [re.sub(r"\W|_", "", plain(cell)) for cell in cells]
    found = {role: [headings.index(name) for name in names if name in headings] for role, names in _HEADINGS.items()}
    return {role: places[0] for role, places in found.items() if places}


def read_table(path: Path) -> list[Row]:
    if path.stat().st_size > LARGEST_BYTES:
        raise UserError(f"{path} is larger than {LARGEST_BYTES} bytes. Keep only the columns file, speaker and sex.")
    text = path.read_text("utf-8-sig", "replace")
    if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. {_FORM}")
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        try:
            for cells in reader:
                if "speaker" in (columns := _columns(cells)) and len(columns) > 1:
                    lines = ((reader.line_num, each) for each in reader if any(map(plain, each)) and each != cells)
                    if not (rows := [_row(path, number, each, columns) for number, each in lines]):
                        raise UserError(f"{path} has headings and no rows. {_FORM}")
                    return rows
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}. {_FORM}") from error
    raise UserError(f"{path} has no row of headings with speaker in it. {_FORM}")


def _row(path: Path, line: int, cells: list[str], columns: dict[str, int]) -> Row:
    values = {role: plain("".join(cells[place : place + 1])) for role, place in columns.items()}
    if values["speaker"] in _UNKNOWN or values.get("file") == "":
        raise UserError(f"{path}, line {line}: the file or the speaker is missing. Fill it in, or delete the row.")
    sex = values.get("sex", "")
    return Row(line, values.get("file"), values["speaker"], "" if sex in _UNKNOWN else _SEXES.get(sex, sex))

"""Reads a table of speakers, as a spreadsheet saves it."""

from dataclasses import dataclass
from pathlib import Path

from voiceveil.app.files import tables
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


def read_table(path: Path) -> list[Row]:
    rows = tables.read_table(path, _HEADINGS, lambda roles: "speaker" in roles and len(roles) > 1, LARGEST_BYTES, _FORM)
    return [_row(path, line, {role: tables.plain(cell) for role, cell in cells.items()}) for line, cells in rows]


def _row(path: Path, line: int, values: dict[str, str]) -> Row:
    if values["speaker"] in _UNKNOWN or values.get("file") == "":
        raise UserError(f"{path}, line {line}: the file or the speaker is missing. Fill it in, or delete the row.")
    sex = values.get("sex", "")
    return Row(line, values.get("file"), values["speaker"], "" if sex in _UNKNOWN else _SEXES.get(sex, sex))

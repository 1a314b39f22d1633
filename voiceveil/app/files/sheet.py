"""The sheet: the rows of one or many recordings as a table, for the user to correct."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from voiceveil.app.files.rows import Action, Row, check_brackets, in_order, speaker_key
from voiceveil.app.files.tables import as_text, from_text, plain, read_table, write_table
from voiceveil.errors import UserError
from voiceveil.words.recognizer import Word

VERSION = 1
LARGEST_BYTES = 200_000_000
Sheet = dict[str, list[Row]]
_COLUMNS = ("file", "start", "end", "speaker", "action", "label", "text", "channel", "heard", "sheet_version")
_NEEDED = {"start", "end", "speaker", "text", "action"}
_FORM = "Save it as CSV in UTF-8, with the columns start, end, speaker, text and action."
_LATEST_S = 100 * 3600
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?|[.,]\d+) ?s?")
_GROUPED = re.compile(r"(?<=\d)[.,' ](?=\d{3}[.,])")
_HEARD = re.compile(r"(\d{1,6}\.\d+)-(\d{1,6}\.\d+):(\S*)")


def write_sheet(path: Path, sheet: Mapping[str, list[Row]]) -> None:
    """Times have three decimals, since a spreadsheet with a decimal comma would take 1.05 for a date."""
    write_table(
        path,
        _COLUMNS,
        (
            [
                f"./{name}".encode(errors="replace").decode(),
                f"{row.start_s:.3f}",
                f"{row.end_s:.3f}",
                *map(as_text, (row.speaker, row.action, row.label, row.text)),
                "" if row.channel is None else row.channel + 1,
                " ".join(f"{word.start_s:.3f}-{word.end_s:.3f}:{word.text}" for word in row.heard),
                VERSION,
            ]
            for name in sorted(sheet)
            for row in in_order(sheet[name])
        ),
    )


def parse_time(cell: str, column: str) -> float:
    if not (found := _TIME.fullmatch(_GROUPED.sub("", plain(from_text(cell))))):
        raise UserError(f"{column} is {cell!r}. Give seconds, as in 75.2, or a time such as 1:15.2")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in found.groups())
    if (time_s := 3600 * hours + 60 * minutes + seconds) > _LATEST_S:
        raise UserError(f"{column} is {cell!r}, which is over {_LATEST_S // 3600} hours. Check its decimal point")
    return time_s


def parse_action(cell: str) -> Action:
    if plain(cell) not in list(Action):
        raise UserError(f"action is {cell!r}. Write one of {', '.join(Action)}")
    return Action(plain(cell))


def _whole_number(cells: dict[str, str], column: str) -> int | None:
    if not (cell := cells.get(column)):
        return None
    if not (found := re.fullmatch(r"([1-9]\d?)(?:[.,]0*)?", cell)):
        raise UserError(f"{column} is {cell!r}. Give a number from 1 up, or leave it empty")
    return int(found[1])


def checked(row: Row) -> Row:
    if row.end_s <= row.start_s:
        raise UserError(f"it starts at {row.start_s:g} s and ends at {row.end_s:g} s. Let it end after its start")
    check_brackets(row)
    return row


def _row(cells: dict[str, str]) -> Row:
    if (_whole_number(cells, "sheet_version") or VERSION) > VERSION:
        raise UserError("sheet_version is of a newer voiceveil. Upgrade, or set it back if a spreadsheet counted it up")
    speaker, text, label = (
        " ".join(unicodedata.normalize("NFC", from_text(cells.get(column, ""))).split())
        for column in ("speaker", "text", "label")
    )
    channel = _whole_number(cells, "channel")
    return checked(
        Row(
            parse_time(cells["start"], "start"),
            parse_time(cells["end"], "end"),
            speaker,
            text,
            parse_action(cells["action"]),
            re.sub(r"[\[\]]", "", label),
            None if channel is None else channel - 1,
            tuple(Word(word, float(start), float(end)) for start, end, word in _HEARD.findall(cells.get("heard", ""))),
        )
    )


def name_key(name: str) -> str:
    """Equal for all ways to type one recording's name."""
    name = unicodedata.normalize("NFC", name.encode(errors="replace").decode()).replace("\\", "/")
    return str(PurePosixPath(name.strip())) if name else ""


def read_sheet(path: Path) -> Sheet:
    """The rows by the `name_key` of their recording, which is empty where the sheet names none."""
    sheet: Sheet = {}
    spellings: dict[str, str] = {}
    headings = {column: (column.replace("_", ""),) for column in _COLUMNS}
    for line, cells in read_table(path, headings, _NEEDED.issubset, LARGEST_BYTES, _FORM):
        try:
            row = _row(cells | {"speaker": spellings.setdefault(speaker_key(cells["speaker"]), cells["speaker"])})
        except UserError as error:
            raise UserError(f"{path}, line {line}: {error}.") from error
        sheet.setdefault(name_key(cells.get("file", "")), []).append(row)
    return sheet


def rows_by_recording(path: Path, names: list[str], is_folder: bool) -> Sheet:
    """The rows of those of `names` that have any. A row that fits no recording is refused: it may be a cut."""
    sheet, keys = read_sheet(path), {name_key(name): name for name in names}
    unnamed = sheet.pop("", [])
    if unnamed and (len(sheet) > 1 or len(names) > 1):
        raise UserError(f"{path}: the row that starts at {unnamed[0].start_s:g} s has no file. Fill that in.")
    if not is_folder:  # a folder's sheet serves one of its recordings too
        own = [key for key in sheet if PurePosixPath(key).name == name_key(names[0])]
        sheet = {name_key(names[0]): sheet[own[0]]} if len(own) == 1 else sheet
    if strange := [key for key in sheet if key not in keys]:
        raise UserError(f"{path} has rows for {strange[0]}, which is not what IN holds. Correct its column file.")
    return {name: rows for key, name in keys.items() if (rows := sheet.get(key, []) + unnamed)}

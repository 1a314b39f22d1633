"""Reads and writes CSV tables that people open in a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from voiceveil.errors import UserError

# A spreadsheet would run the first as a formula, and turn the second into a number or a date.
_NOT_TEXT = re.compile(r"'*(?:\s*[=+\-@]|[\d\s.,:/()%eE-]*\d[\d\s.,:/()%-]*$)")


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def from_text(cell: str) -> str:
    return cell.removeprefix("'") if _NOT_TEXT.match(cell) else cell


def write_table(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Excel takes a file for UTF-8 only if it starts with the byte order mark."""
    with path.open("w", newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        csv.writer(file).writerows([headings, *rows])


def _columns(cells: list[str], headings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """A unit in brackets does not count."""
    found = [re.sub(r"\(.*\)|\[.*\]|\W|_", "", plain(cell)) for cell in cells]
    places = {role: [found.index(name) for name in names if name in found] for role, names in headings.items()}
    return {role: each[0] for role, each in places.items() if each}


def read_table(
    path: Path, headings: Mapping[str, Sequence[str]], suffice: Callable[[set[str]], bool], most_bytes: int, form: str
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by their role. `form` tells the user what a right table is like.

    `headings` has each role's possible names. The first row whose roles `suffice` is the row of headings.
    """
    if path.stat().st_size > most_bytes:
        raise UserError(f"{path} is larger than {most_bytes} bytes. Split it into several tables.")
    text = path.read_text("utf-8-sig", "replace")
    if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. {form}")
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        try:
            for first in reader:
                if suffice(set(columns := _columns(first, headings))):
                    rows = [
                        (reader.line_num, {role: "".join(cells[at : at + 1]).strip() for role, at in columns.items()})
                        for cells in reader
                        if any(map(plain, cells)) and cells != first
                    ]
                    if not rows:
                        raise UserError(f"{path} has headings and no rows. {form}")
                    return rows
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}. {form}") from error
    raise UserError(f"{path} has no row with the headings that it needs. {form}")

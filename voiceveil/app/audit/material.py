"""Pairs each original with its result, and says who speaks in it."""

import contextlib
import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from voiceveil.app.audit.table import Row, plain, read_table
from voiceveil.app.files.plan import is_recording
from voiceveil.errors import UserError

MOST_SPEAKERS = 1_000
_LIBRISPEECH = re.compile(r"\d+-\d+-\d+")


@dataclass(frozen=True)
class Pair:
    name: str
    original: Path
    processed: Path
    speaker: str
    sex: str


@dataclass(frozen=True)
class Material:
    pairs: list[Pair]
    unpaired: list[str]
    speakers_from: str


def _recordings(folder: Path, apart_from: Path) -> dict[str, Path]:
    inside = apart_from.resolve() != folder.resolve() and apart_from.resolve().is_relative_to(folder.resolve())
    paths = (p for p in sorted(folder.rglob("*")) if not (inside and p.resolve().is_relative_to(apart_from.resolve())))
    if not (found := {path.relative_to(folder).as_posix(): path for path in paths if is_recording(path)}):
        raise UserError(f"{folder} holds no recordings.")
    return found


def _forms(name: str) -> list[str]:
    """From the most exact to the loosest."""
    path = PurePosixPath(plain(name).replace("\\", "/"))
    bare = path.parent / path.stem if is_recording(Path(path.name)) else path
    return [str(path), str(bare), path.name, bare.name]


def _finder(names: Iterable[str]) -> Callable[[str], str | None]:
    """Finds a name that may have lost its folder or changed its ending, if only one fits."""
    index: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(4)]
    for name in names:
        for level, form in enumerate(_forms(name)):
            index[level][form].append(name)

    def find(name: str) -> str | None:
        forms = _forms(name)
        fits = (*(table.get(form, []) for table, form in zip(index, forms, strict=True)), index[0].get(forms[1], []))
        return next((each[0] for each in fits if len(each) == 1), None)

    return find


def _read_key(key: Path) -> dict[str, str]:
    try:
        with key.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            return {row["result"]: row["original"] for row in csv.DictReader(file)}
    except (KeyError, csv.Error) as error:
        raise UserError(f"{key} is no key from `voiceveil file --rename`. Give that file as it was written.") from error


def _own_table(folder: Path) -> tuple[Path, list[Row]] | None:
    for path in sorted(folder.glob("*.[ct]sv")):
        with contextlib.suppress(ValueError):
            return path, read_table(path)
    return None


def _speakers(names: list[str], table: Path | None, rows: list[Row]) -> tuple[dict[str, str], str]:
    if any(row.file for row in rows):
        find = _finder(names)
        speakers: dict[str, str] = {}
        for row in rows:
            if (name := find(row.file or "")) and speakers.setdefault(name, row.speaker) != row.speaker:
                raise UserError(f"{table}, line {row.line}: {name} has another speaker above. Keep one of the rows.")
        if unlisted := [name for name in names if name not in speakers]:
            raise UserError(f"{table} has no row for {unlisted[0]} ({len(unlisted)} in all). Add it, with its folder.")
        return speakers, f"the table {table.name if table else ''}"
    if all(_LIBRISPEECH.fullmatch(PurePosixPath(name).stem) for name in names):
        return {name: PurePosixPath(name).name.split("-")[0] for name in names}, "the files' names"
    if loose := [name for name in names if "/" not in name]:
        raise UserError(f"Who speaks in {loose[0]}? Give each speaker a subfolder, or add --speakers TABLE.csv.")
    return {name: plain(name.split("/")[0]) for name in names}, "the subfolders"


def gather(original: Path, processed: Path, table: Path | None, key: Path | None) -> Material:
    if original.is_dir() != processed.is_dir():
        raise UserError("Give two folders or two files.")
    if not original.is_dir():
        return Material([Pair(original.name, original, processed, "", "")], [], "nothing: there is one recording")
    originals, renamed = _recordings(original, processed), _read_key(key) if key else {}
    results: dict[str, Path] = {}
    find = _finder(originals)
    for name, path in _recordings(processed, original).items():
        if (match := find(renamed.get(name, name))) and results.setdefault(match, path) != path:
            raise UserError(f"Both {results[match]} and {path} fit the original {match}. Move one of them away.")
    if not results:
        raise UserError(f"No file in {processed} is named like one in {original}. For renamed files, add --key.")
    table, rows = (table, read_table(table)) if table else _own_table(original) or (None, [])
    speakers, source = _speakers(sorted(results), table, rows)
    if len(set(speakers.values())) > MOST_SPEAKERS:
        raise UserError(f"There are more than {MOST_SPEAKERS} speakers. Audit a part of them.")
    sexes: dict[str, str] = {}
    for row in rows:
        if row.sex and sexes.setdefault(row.speaker, row.sex) != row.sex:
            raise UserError(f"{table}, line {row.line}: {row.speaker} has another sex above. Correct one of the rows.")
    pairs = [Pair(n, originals[n], results[n], speakers[n], sexes.get(speakers[n], "")) for n in sorted(results)]
    return Material(pairs, [name for name in originals if name not in results], source)

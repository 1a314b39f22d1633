"""Pairs each original with its result, and says who speaks in it."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from voiceveil.app.audit.table import Row, read_table
from voiceveil.app.files.plan import is_named_as_recording, is_recording
from voiceveil.app.files.renaming import read_key
from voiceveil.app.files.rows import Row as SheetRow
from voiceveil.app.files.rows import completed, speaker_key, speakers_of
from voiceveil.app.files.sheet import rows_by_recording
from voiceveil.app.files.tables import plain
from voiceveil.errors import UserError

MOST_SPEAKERS = 1_000
_LIBRISPEECH = re.compile(r"\d+-\d+-\d+")


@dataclass(frozen=True)
class Pair:
    """One speaker in one recording. In an interview, `rows` are the sheet's, and `label` is the speaker's there."""

    name: str
    original: Path
    processed: Path
    speaker: str
    sex: str
    rows: tuple[SheetRow, ...] = ()
    label: str = ""


@dataclass(frozen=True)
class Material:
    pairs: list[Pair]
    unpaired: list[str]
    speakers_from: str

    @property
    def recordings(self) -> list[Pair]:
        """One pair for each."""
        return list({pair.name: pair for pair in self.pairs}.values())


def _recordings(folder: Path, apart_from: Path) -> dict[str, Path]:
    inside = apart_from.resolve() != folder.resolve() and apart_from.resolve().is_relative_to(folder.resolve())
    paths = (p for p in sorted(folder.rglob("*")) if not (inside and p.resolve().is_relative_to(apart_from.resolve())))
    if not (found := {path.relative_to(folder).as_posix(): path for path in paths if is_recording(path)}):
        raise UserError(f"{folder} holds no recordings.")
    return found


def _forms(name: str) -> list[str]:
    """From the most exact to the loosest."""
    path = PurePosixPath(plain(name).replace("\\", "/"))
    bare = path.parent / path.stem if is_named_as_recording(path.name) else path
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


def _results(originals: dict[str, Path], original: Path, processed: Path, key: Path | None) -> dict[str, Path]:
    renamed, find = read_key(key) if key else {}, _finder(originals)
    results: dict[str, Path] = {}
    for name, path in _recordings(processed, original).items():
        if (match := find(renamed.get(name, name))) and results.setdefault(match, path) != path:
            raise UserError(f"Both {results[match]} and {path} fit the original {match}. Move one of them away.")
    if not results:
        raise UserError(f"No file in {processed} is named like one in {original}. For renamed files, add --key.")
    return dict(sorted(results.items()))


def _sexes(table: Path | None, rows: list[Row]) -> dict[str, str]:
    sexes: dict[str, str] = {}
    for row in rows:
        if row.sex and sexes.setdefault(row.speaker, row.sex) != row.sex:
            raise UserError(f"{table}, line {row.line}: {row.speaker} has another sex above. Correct one of the rows.")
    return sexes


def _by_turns(pairs: list[Pair], sheet: dict[str, list[SheetRow]]) -> Iterator[Pair]:
    """A numbered speaker is someone else in each recording. Any other name is one person throughout."""
    for pair in pairs:
        if pair.name not in sheet:
            raise UserError(f"The sheet has no row for {pair.name}. Give the sheet that was made for these recordings.")
        rows = completed(sheet[pair.name])
        for label in speakers_of(rows):
            is_numbered = not label or speaker_key(label).isdigit()
            speaker = f"{pair.name} {speaker_key(label)}" if is_numbered else plain(label)
            yield replace(pair, speaker=speaker, rows=tuple(rows), label=label)


def gather(
    original: Path,
    processed: Path,
    table: Path | None,
    key: Path | None,
    sheet: Path | None = None,
    left_out: Iterable[str] = (),
) -> Material:
    """`left_out` are speakers of the `sheet`."""
    if (is_folder := original.is_dir()) != processed.is_dir():
        raise UserError("Give two folders or two files.")
    originals = _recordings(original, processed) if is_folder else {original.name: original}
    results = _results(originals, original, processed, key) if is_folder else {original.name: processed}
    pairs = [Pair(name, originals[name], result, "", "") for name, result in results.items()]
    table, rows = (table, read_table(table)) if table else (None if sheet else _own_table(original)) or (None, [])
    if sheet:
        pairs, source = list(_by_turns(pairs, rows_by_recording(sheet, list(originals), is_folder))), "the sheet"
    elif is_folder:
        speakers, source = _speakers(list(results), table, rows)
        pairs = [replace(pair, speaker=speakers[pair.name]) for pair in pairs]
    else:
        source = "nothing: the recording counts as one person's. For an interview, add --sheet"
    unwanted = set(map(speaker_key, left_out))
    if strangers := unwanted - {speaker_key(pair.label) for pair in pairs}:
        raise UserError(f"--leave-out takes a speaker of the --sheet, and there is no {min(strangers)!r}.")
    sexes = _sexes(table, rows)
    pairs = [
        replace(pair, sex=sexes.get(pair.speaker, "")) for pair in pairs if speaker_key(pair.label) not in unwanted
    ]
    if not 0 < len({pair.speaker for pair in pairs}) <= MOST_SPEAKERS:
        raise UserError(f"An audit takes from 1 to {MOST_SPEAKERS} speakers. Give it recordings of so many.")
    return Material(pairs, [name for name in originals if name not in results], source)

"""Decides which recording goes where."""

import csv
import mimetypes
import os
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from voiceveil.app.audio.writer import FORMATS, format_of
from voiceveil.app.files.job import Job
from voiceveil.app.files.transcript import KINDS
from voiceveil.app.store.atomic import atomically
from voiceveil.errors import UserError

KEY_VERSION = 1
# Recordings that can be read but not written again in their own format.
_READ_ONLY = (".wma", ".wmv", ".amr", ".mpg", ".mpeg", ".mts", ".flv", ".au", ".ac3", ".wv", ".w64", ".dss", ".ds2")


def plan_file(source: Path, target: Path) -> Job:
    if target.is_dir():
        target = target / _writable_name(Path(source.name))
    format_of(target)
    if target.exists() and target.samefile(source):
        raise UserError(f"{target} is the input itself. Choose another name, so that the original is kept.")
    return Job(source, target)


def plan_folder(source: Path, target: Path) -> tuple[list[Job], list[Path]]:
    """The jobs, and what is left out because it is no recording."""
    if target.exists() and not target.is_dir():
        raise UserError(f"{source} is a folder and {target} is a file. Name a folder for the results.")
    if source.resolve().is_relative_to(target.resolve()):
        raise UserError(f"{target} holds the originals. Name a separate folder, so that none is published by mistake.")
    jobs, skipped = [], []
    for folder, subfolders, names in os.walk(source, onerror=_raise):
        subfolders[:] = sorted(name for name in subfolders if Path(folder, name).resolve() != target.resolve())
        skipped += [Path(folder, name) for name in subfolders if Path(folder, name).is_symlink()]
        for path in (Path(folder, name) for name in sorted(names)):
            if is_recording(path):
                jobs.append(Job(path, target / _writable_name(path.relative_to(source))))
            else:
                skipped.append(path)
    if not jobs:
        raise UserError(f"{source} holds no recordings. Their names must end in one of {' '.join(FORMATS)}.")
    return jobs, skipped


def with_transcripts(jobs: list[Job], wish: str, for_folder: bool) -> list[Job]:
    """`wish` is one of KINDS, or a single recording's transcript by name."""
    if wish.lower() in KINDS:
        stems = Counter(job.target.with_suffix("") for job in jobs)
        names = (job.target.stem if stems[job.target.with_suffix("")] == 1 else job.target.name for job in jobs)
        return [
            replace(job, transcript=job.target.with_name(f"{name}.{wish.lower()}"))
            for job, name in zip(jobs, names, strict=True)
        ]
    if for_folder or Path(wish).suffix.lower()[1:] not in KINDS:
        raise UserError(f"--transcript is {wish!r}. Give txt or srt, or for one recording a name with such an ending.")
    return [replace(jobs[0], transcript=Path(wish))]


def _raise(error: OSError) -> None:
    raise error


def is_recording(path: Path) -> bool:
    # macOS leaves a "._" file of attributes beside each file that it copies.
    if path.name.startswith("._") or (path.exists() and not path.is_file()):
        return False
    kind = mimetypes.guess_type(path.name)[0] or ""
    return path.suffix.lower() in (*FORMATS, *_READ_ONLY) or (
        kind.startswith(("audio/", "video/")) and "url" not in kind
    )


def _writable_name(path: Path) -> Path:
    return path if path.suffix.lower() in FORMATS else path.with_name(f"{path.name}.wav")


def rename(jobs: list[Job], source: Path, target: Path, key: Path) -> list[Job]:
    """Gives the results neutral names in a random order, and writes the key that leads back to the originals."""
    if key.resolve().is_relative_to(target.resolve()):
        raise UserError(f"The key {key} would lie among the results. Name a place outside {target} with --key.")
    # Numbers from an earlier run would mean other recordings, so even --overwrite replaces neither them nor their key.
    if os.path.lexists(key) or (target.exists() and any(target.iterdir())):
        raise UserError(f"--rename needs an empty folder and a new key, but {target} or {key} is in use. Name others.")
    # Results are also written in this order, so their dates do not give it away.
    shuffled = random.SystemRandom().sample(jobs, len(jobs))
    renamed = [
        Job(job.source, target / f"recording-{number:04}{job.target.suffix.lower()}")
        for number, job in enumerate(shuffled, 1)
    ]
    with (
        atomically(key, overwrite=False, mode=0o600) as partial,
        partial.open("w", newline="", encoding="utf-8-sig", errors="surrogateescape") as file,
    ):
        table = csv.writer(file)
        table.writerow(["result", "original", "key_version"])
        # The leading "./" keeps a spreadsheet from running a name such as "=1+1.wav" as a formula.
        table.writerows([j.target.name, f"./{j.source.relative_to(source).as_posix()}", KEY_VERSION] for j in renamed)
    return renamed

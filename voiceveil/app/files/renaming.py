"""`--rename`: neutral names for the results, and the key that leads back to the originals."""

import csv
import os
import random
from dataclasses import replace
from pathlib import Path, PurePosixPath

from voiceveil.app.files.job import Job
from voiceveil.app.files.tables import write_table
from voiceveil.app.store.atomic import atomically
from voiceveil.errors import UserError

KEY_VERSION = 1


def read_key(key: Path) -> dict[str, str]:
    """Each result's original, relative to IN."""
    try:
        with key.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            return {row["result"]: str(PurePosixPath(row["original"])) for row in csv.DictReader(file)}
    except (KeyError, TypeError, csv.Error) as error:
        raise UserError(f"{key} is no key from `voiceveil file --rename`. Give that file as it was written.") from error


def _name(number: int, job: Job) -> str:
    return f"recording-{number:04}{job.target.suffix.lower()}"


def renamed(jobs: list[Job], target: Path, key: Path) -> list[Job]:
    """In a random order, or that of an earlier run's key. They are written in it, so their dates tell nothing."""
    present = {path.name.partition(".")[0] for path in target.glob("[!.]*")}
    if not os.path.lexists(key):
        order = random.SystemRandom().sample(jobs, len(jobs))
        fits = not present
    else:
        # The numbers of another folder's key mean other recordings, so even --overwrite does not replace that.
        originals, by_name = read_key(key), {job.name: job for job in jobs}
        order = [by_name[name] for _, name in sorted(originals.items(), key=_by_number) if name in by_name]
        names = {_name(number, job): job.name for number, job in enumerate(order, 1)}
        fits = len(order) == len(jobs) and names == originals and present <= {name.partition(".")[0] for name in names}
    if not fits:
        raise UserError(
            f"--rename needs an empty folder and a new key, or those of a run on the same recordings, but {target} or "
            f"{key} is in use. Name others."
        )
    return [replace(job, target=target / _name(number, job)) for number, job in enumerate(order, 1)]


def _by_number(entry: tuple[str, str]) -> tuple[int, str]:
    stem = entry[0].partition(".")[0]
    return len(stem), stem


def write_key(jobs: list[Job], key: Path) -> None:
    """An earlier run's key stays as it is."""
    if not os.path.lexists(key):
        with atomically(key, overwrite=False, mode=0o600) as partial:
            # The leading "./" keeps a spreadsheet from running a name such as "=1+1.wav" as a formula.
            rows = ([job.target.name, f"./{job.name}", KEY_VERSION] for job in jobs)
            write_table(partial, ["result", "original", "key_version"], rows)

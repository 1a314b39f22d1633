"""Decides which recording goes where, and that no result takes an input's place."""

import mimetypes
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from voiceveil.app.audio.reader import open_container, pictures_of
from voiceveil.app.audio.writer import FORMATS, VIDEO_ENDINGS, format_of
from voiceveil.app.files.job import Job
from voiceveil.app.files.receipts import recipe_of
from voiceveil.app.files.transcript import KINDS
from voiceveil.errors import UserError

# Recordings that can be read but not written again in their own format.
_READ_ONLY = (".wma", ".wmv", ".amr", ".mpg", ".mpeg", ".mts", ".flv", ".au", ".ac3", ".wv", ".w64", ".dss", ".ds2")


def plan_file(source: Path, target: Path, picture: bool) -> Job:
    if target.is_dir():
        target = target / _writable_name(source, Path(source.name), picture)
    format_of(target)
    return Job(source, target, source.name)


def plan_folder(source: Path, target: Path, picture: bool) -> tuple[list[Job], list[Path]]:
    """The jobs, and what is left out because it is no recording."""
    if target.exists() and not target.is_dir():
        raise UserError(f"{source} is a folder and {target} is a file. Name a folder for the results.")
    if lies_within(source, target):
        raise UserError(f"{target} holds the originals. Name a separate folder, so that none is published by mistake.")
    jobs, skipped = [], []
    for folder, subfolders, names in os.walk(source, onerror=_raise):
        subfolders[:] = sorted(name for name in subfolders if not lies_within(Path(folder, name), target))
        skipped += [Path(folder, name) for name in subfolders if Path(folder, name).is_symlink()]
        for path in (Path(folder, name) for name in sorted(names)):
            if is_recording(path):
                name = path.relative_to(source)
                jobs.append(Job(path, target / _writable_name(path, name, picture), name.as_posix()))
            else:
                skipped.append(path)
    if not jobs:
        raise UserError(f"{source} holds no recordings. Give a folder with sound or video files.")
    _refuse_originals_among_results(source, target, jobs)
    return jobs, skipped


def lies_within(path: Path, folder: Path) -> bool:
    """By the files themselves too, since some file systems take two spellings for one name."""
    places = (path.resolve(), *path.resolve().parents)
    return folder.resolve() in places or (folder.exists() and _identity(folder) in map(_identity, places))


def _identity(path: Path) -> tuple[int, int] | None:
    """Equal for all links to one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _refuse_originals_among_results(source: Path, target: Path, jobs: list[Job]) -> None:
    """Inside IN, every recording is an original unless it is known to be a result."""
    places = {target, *(job.target.parent for job in jobs)}
    is_linked = any(lies_within(each, target) for each in source.rglob("*") if each.is_symlink() and each.is_dir())
    inner = [place for place in places if is_linked or lies_within(place, source)]
    suspects = [path for place in inner for path in (place.rglob("*") if place == target else place.glob("*"))]
    originals = [path for path in suspects if is_recording(path) and recipe_of(path) is None]
    originals += [job.source.resolve() for job in jobs if job.source.is_symlink() and lies_within(job.source, target)]
    if originals:
        raise UserError(
            f"{originals[0]} is an input, and lies among the results. Name a separate folder for them, so that no "
            "original is replaced or published."
        )


def refuse_clashes(jobs: list[Job], inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Besides the jobs' own, `inputs` are the files that are only read, and `outputs` those that are written."""
    read = {_identity(path) for path in (*inputs, *(job.source for job in jobs))} - {None}
    written: set[Path] = set()
    for path in (*outputs, *(path for job in jobs for path in job.results)):
        if _identity(path) in read:
            raise UserError(f"{path} is the input itself. Choose another name, so that the original is kept.")
        if (place := path.parent.resolve() / path.name) in written:
            raise UserError(f"Two files would be written to {path}. Give one of them, or its original, another name.")
        written.add(place)


def with_transcripts(jobs: list[Job], wishes: Sequence[str], for_folder: bool) -> list[Job]:
    """Each wish is one of KINDS, or a single recording's transcript by name."""
    kinds = list(dict.fromkeys(wish.lower() for wish in wishes if wish.lower() in KINDS))
    named = [Path(wish) for wish in wishes if wish.lower() not in KINDS]
    for path in named:
        if for_folder or path.suffix.lower()[1:] not in KINDS:
            raise UserError(
                f"--transcript is {str(path)!r}. Give txt, srt or vtt, or for one recording a name with such an ending."
            )
    stems = Counter(job.target.with_suffix("") for job in jobs)
    names = (job.target.stem if stems[job.target.with_suffix("")] == 1 else job.target.name for job in jobs)
    return [
        replace(job, transcripts=(*(job.target.with_name(f"{name}.{kind}") for kind in kinds), *named))
        for job, name in zip(jobs, names, strict=True)
    ]


def _raise(error: OSError) -> None:
    raise error


def is_named_as_recording(name: str) -> bool:
    kind = mimetypes.guess_type(name)[0] or ""
    is_media = kind.startswith(("audio/", "video/")) and "url" not in kind
    return Path(name).suffix.lower() in (*FORMATS, *_READ_ONLY) or is_media


def _streams(path: Path) -> tuple[bool, bool]:
    """Whether it has sound, and whether it has a picture."""
    try:
        with open_container(path)[0] as container:
            return any(each.codec_context and each.rate for each in container.streams.audio), bool(
                pictures_of(container)
            )
    except (UserError, OSError):
        return False, False


def is_recording(path: Path) -> bool:
    """By its name, so that a damaged one is reported, or else by what it holds."""
    # macOS leaves a "._" file of attributes beside each file that it copies.
    if path.name.startswith(("._", ".voiceveil-")) or (path.exists() and not path.is_file()):
        return False
    return is_named_as_recording(path.name) or _streams(path)[0]


def _writable_name(source: Path, name: Path, picture: bool) -> Path:
    if picture and name.suffix.lower() not in VIDEO_ENDINGS and _streams(source)[1]:
        return name.with_name(f"{name.name}.mkv")
    return name if name.suffix.lower() in FORMATS else name.with_name(f"{name.name}.wav")

"""Anonymizes one recording into its files."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import av
import soundfile

from voiceveil.app.audio.writer import VIDEO_ENDINGS, format_of, write
from voiceveil.app.files import transcript
from voiceveil.app.files.casting import OWN
from voiceveil.app.files.options import Models, Options
from voiceveil.app.files.production import Notes, find_rows, render
from voiceveil.app.files.receipts import with_receipt
from voiceveil.app.files.rows import Row, speaker_key, speakers_of
from voiceveil.app.files.source import Source
from voiceveil.app.store.atomic import refuse_existing
from voiceveil.errors import UserError


@dataclass(frozen=True)
class Job:
    """`name` is the recording's in the sheet, and `rows` come from there. `recipe` goes into the results' receipts."""

    source: Path
    target: Path
    name: str
    transcripts: tuple[Path, ...] = ()
    rows: list[Row] | None = None
    recipe: str = ""
    overwrite: bool = False

    @property
    def results(self) -> tuple[Path, ...]:
        return self.target, *self.transcripts


@dataclass(frozen=True)
class Outcome:
    done: bool
    remarks: tuple[str, ...]
    rows: list[Row] = field(default_factory=list)
    term_counts: dict[str, int] = field(default_factory=dict)


def run_job(job: Job, options: Options, models: Models, advance: Callable[[float], None]) -> Outcome:
    """`advance` is told of each further share of the work that is done."""
    notes = Notes()
    try:
        rows = _convert(job, options, models, advance, notes)
        return Outcome(True, tuple(f"{job.source}: {remark}" for remark in notes.remarks), rows, notes.term_counts)
    except av.InvalidDataError:
        cause = "its sound is damaged or cut off. Copy it again, or export it again as WAV"
    except (OSError, av.FFmpegError, soundfile.LibsndfileError) as error:
        cause = f"{error}. Check the permissions, and the free space in {job.target.parent}"
    except (ValueError, FloatingPointError) as error:  # one odd recording must not end a folder's job
        cause = str(error).rstrip(".")
    return Outcome(False, (f"{job.source} was not processed: {cause}.",))


def _convert(job: Job, options: Options, models: Models, advance: Callable[[float], None], notes: Notes) -> list[Row]:
    for path in () if job.overwrite else job.results:
        refuse_existing(path)
    if job.rows == []:
        raise UserError("the sheet has no row for it. Make one with --sheet, or take the recording out of the folder")
    readings = 1 + options.recognizes + (options.speakers is not None) + 2 * (OWN in options.wishes.values())
    source = Source(job.source, options.track, lambda share: advance(share / readings))
    picture = job.source if options.picture and source.form.has_picture else None
    if picture and job.target.suffix.lower() not in VIDEO_ENDINGS:
        raise UserError(f"{job.target.name} can't hold a picture. End its name in one of {' '.join(VIDEO_ENDINGS)}")
    rows = job.rows or find_rows(source, options, models, notes)
    for key in set(options.wishes) - {speaker_key(speaker) for speaker in speakers_of(rows)}:
        notes.remarks.append(f"it has no speaker {key!r}, so that --speaker-voice had no effect.")
    with contextlib.ExitStack() as stack:
        sound, *texts = (stack.enter_context(with_receipt(path, job.recipe, job.overwrite)) for path in job.results)
        write(render(source, rows, options, models, notes), sound, format_of(job.target), source.form, picture)
        with_speakers = options.speakers is not None or options.reviews
        for path, partial in zip(job.transcripts, texts, strict=True):
            partial.write_text(transcript.render(notes.lines, path.suffix.lower()[1:], with_speakers), "utf-8")
    if picture:
        notes.remarks.append("the picture is unchanged. Faces, lips, names and places in it can identify people.")
    elif source.form.has_picture:
        notes.remarks.append("the picture was left out. --picture carries it over.")
    return rows

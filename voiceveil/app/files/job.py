"""Anonymizes one recording."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import av
import soundfile

from voiceveil.app.audio.reader import Recording, open_recording
from voiceveil.app.audio.writer import format_of, write
from voiceveil.app.files.cuts import Cut, apply_cuts
from voiceveil.app.files.silenced import SilenceWatch
from voiceveil.app.files.speakers import Casting, without_bleed
from voiceveil.app.files.transcript import Notes, render
from voiceveil.app.store.atomic import atomically, refuse_existing
from voiceveil.dsp.graph import Samples
from voiceveil.filter import filter_aligned, to_mono

if TYPE_CHECKING:
    from voiceveil.app.files.wording import Wording


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    transcript: Path | None = None


@dataclass(frozen=True)
class Treatment:
    level: str
    voice: str
    overwrite: bool
    wording: "Wording | None" = None
    casting: Casting | None = None
    keeps: tuple[str, ...] = ()
    seed: int | None = None


@dataclass(frozen=True)
class Outcome:
    done: bool
    remarks: tuple[str, ...]


def run_job(job: Job, how: Treatment, advance: Callable[[float], None]) -> Outcome:
    """`advance` is told of each further share of the recording that is done."""
    try:
        return Outcome(True, tuple(f"{job.source}: {remark}" for remark in _convert(job, how, advance)))
    except av.InvalidDataError:
        cause = "its sound is damaged or cut off. Copy it again, or export it again as WAV"
    except (OSError, av.FFmpegError, soundfile.LibsndfileError) as error:
        cause = f"{error}. Check the permissions, and the free space in {job.target.parent}"
    except (ValueError, FloatingPointError) as error:
        cause = str(error).rstrip(".")
    return Outcome(False, (f"{job.source} was not processed: {cause}.",))


def _counted(recording: Recording, advance: Callable[[float], None], share: float) -> Iterator[Samples]:
    for block in recording.blocks():
        yield block
        advance(share * len(block) / recording.rate_hz / (recording.duration_s or math.inf))


def _convert(job: Job, how: Treatment, advance: Callable[[float], None]) -> list[str]:
    for path in () if how.overwrite else filter(None, (job.target, job.transcript)):
        refuse_existing(path)
    notes = Notes()
    with contextlib.ExitStack() as stack:
        recording = stack.enter_context(open_recording(job.source))
        if how.wording and how.level == "words":
            mono = to_mono(_counted(recording, advance, 1), recording.rate_hz)
            blocks = how.wording.speak_again(mono, recording.rate_hz, recording.channels, notes)
        else:
            blocks = _with_timing_kept(job.source, recording, how, advance, notes)
        write(
            blocks,
            stack.enter_context(atomically(job.target, overwrite=how.overwrite)),
            format_of(job.target),
            recording,
        )
        if job.transcript:
            partial = stack.enter_context(atomically(job.transcript, overwrite=how.overwrite))
            partial.write_text(render(notes.lines, job.transcript.suffix.lower()[1:]), "utf-8")
    if recording.damaged_packets:
        notes.remarks.append(
            f"{recording.damaged_packets} damaged packets could not be read, and are silent in the result."
        )
    if recording.track_count > 1:
        notes.remarks.append(f"only the first of its {recording.track_count} sound tracks was processed.")
    return notes.remarks


def _with_timing_kept(
    source: Path, recording: Recording, how: Treatment, advance: Callable[[float], None], notes: Notes
) -> Iterator[Samples]:
    rate_hz, channels = recording.rate_hz, recording.channels
    apart = range(channels if channels > 1 and how.wording and how.wording.redacts else 0)
    share = 1 / (1 + bool(how.wording) + bool(how.casting) + len(apart))

    def again(picked: slice) -> Iterator[Samples]:
        with open_recording(source) as copy:
            yield from to_mono((block[:, picked] for block in _counted(copy, advance, share)), rate_hz)

    cuts: list[Cut] = []
    if how.wording:
        cuts = how.wording.find_cuts(again(slice(None)), (again(slice(n, n + 1)) for n in apart), notes)
    turns = None
    if how.casting:
        with open_recording(source) as copy:
            turns = how.casting.find_turns(_counted(copy, advance, share), rate_hz, channels)
        notes.remarks.append(f"speakers found: {turns.speakers.max() + 1}. Listen for turns in the wrong voice.")
    watch = SilenceWatch(rate_hz, channels)
    # What is cut never reaches the filter, whose memory could carry a trace of it past the cut.
    blocks: Iterable[Samples] = apply_cuts(
        map(watch.before.note, _counted(recording, advance, share)), cuts, rate_hz, False
    )
    blocks = filter_aligned(
        blocks, rate_hz, channels, how.level, how.voice, how.keeps, turns.speakers if turns else None, how.seed
    )
    blocks = map(watch.after.note, apply_cuts(blocks, cuts, rate_hz, True))
    yield from without_bleed(blocks, turns, rate_hz) if turns else blocks
    notes.remarks += [
        f"silenced {timedelta(seconds=math.floor(start_s))} to {timedelta(seconds=math.ceil(end_s))}"
        + (f" on channel {channel + 1}" if channels > 1 else "")
        + ", where there was sound but no speech was recognized."
        for channel in range(channels if how.level == "veil" else 0)
        for start_s, end_s in watch.stretches_s(channel)
    ]

"""Anonymizes one recording."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import av
import soundfile

from voiceveil.app.atomic import atomically, refuse_existing
from voiceveil.app.files.reader import open_recording
from voiceveil.app.files.silenced import SilenceWatch
from voiceveil.app.files.writer import format_of, write
from voiceveil.dsp.graph import Samples
from voiceveil.filter import filter_aligned


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path


@dataclass(frozen=True)
class Treatment:
    level: str
    voice: str
    overwrite: bool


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


def _convert(job: Job, how: Treatment, advance: Callable[[float], None]) -> list[str]:
    if not how.overwrite:
        refuse_existing(job.target)
    with open_recording(job.source) as recording, atomically(job.target, overwrite=how.overwrite) as partial:
        watch = SilenceWatch(recording.rate_hz, recording.channels)

        def watched() -> Iterator[Samples]:
            for block in recording.blocks():
                yield watch.before.note(block)
                if recording.duration_s:
                    advance(len(block) / recording.rate_hz / recording.duration_s)

        filtered = filter_aligned(watched(), recording.rate_hz, recording.channels, how.level, how.voice)
        write(map(watch.after.note, filtered), partial, format_of(job.target), recording)
    remarks = [
        f"silenced {timedelta(seconds=math.floor(start_s))} to {timedelta(seconds=math.ceil(end_s))}"
        + (f" on channel {channel + 1}" if recording.channels > 1 else "")
        + ", where there was sound but no speech was recognized."
        for channel in range(recording.channels if how.level == "veil" else 0)
        for start_s, end_s in watch.stretches_s(channel)
    ]
    if recording.damaged_packets:
        remarks.append(f"{recording.damaged_packets} damaged packets could not be read, and are silent in the result.")
    if recording.track_count > 1:
        remarks.append(f"only the first of its {recording.track_count} sound tracks was processed.")
    return remarks

"""One recording under review: its rows, their corrections, previews and the export. Nothing is written unasked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from voiceveil.app.files import plan
from voiceveil.app.files.job import run_job
from voiceveil.app.files.options import Models, Options
from voiceveil.app.files.production import Notes, cast_rows, find_rows, render
from voiceveil.app.files.rows import Row, completed, in_order
from voiceveil.app.files.sheet import checked, rows_by_recording, write_sheet
from voiceveil.app.files.source import Source
from voiceveil.app.store.atomic import atomically
from voiceveil.dsp.downmix import Downmix
from voiceveil.dsp.graph import Samples, silence
from voiceveil.dsp.resample import Resampler
from voiceveil.dsp.steps import StepCutter
from voiceveil.errors import UserError

PEAKS_PER_S = 50


class _Excerpt(Source):
    """A stretch of a recording, which counts its time from its own start."""

    def __init__(self, path: Path, start_s: float, end_s: float) -> None:
        super().__init__(path)
        self._first, self._last = round(start_s * self.rate_hz), round(end_s * self.rate_hz)
        self.duration_s = end_s - start_s

    def blocks(self) -> Iterator[Samples]:
        position = 0
        for block in Source(self.path).blocks():
            if len(part := block[max(0, self._first - position) : self._last - position]):
                yield part
            if (position := position + len(block)) >= self._last:
                return


def _for_playing(blocks: Iterator[Samples], from_hz: int, to_hz: int) -> Samples:
    downmix, resampler = Downmix(), Resampler(from_hz, to_hz)
    return np.concatenate([silence(0), *(resampler.process(downmix.process(block)) for block in blocks)])


def _within(row: Row, start_s: float, end_s: float) -> Row:
    """The part of the row in that stretch, with its times counted from there."""
    heard = tuple(replace(word, start_s=word.start_s - start_s, end_s=word.end_s - start_s) for word in row.heard)
    return replace(row, start_s=max(0, row.start_s - start_s), end_s=min(row.end_s, end_s) - start_s, heard=heard)


@dataclass
class Review:
    """`peaks` has the waveform's height, PEAKS_PER_S to a second."""

    path: Path
    peaks: Samples
    rows: list[Row]
    remarks: list[str] = field(default_factory=list)
    is_saved: bool = True

    @classmethod
    def of(cls, path: Path, options: Options, models: Models, advance: Callable[[float], None]) -> "Review":
        source, notes = Source(path, None, lambda share: advance(share / 3)), Notes()
        cutter = StepCutter(round(source.rate_hz / PEAKS_PER_S))
        peaks = [cutter.cut(np.abs(block).max(1)).max(1) for block in source.blocks()]
        rows = find_rows(source, options, models, notes)
        counts = [f"Term {term!r}: {count} found." for term, count in notes.term_counts.items()]
        return cls(path, np.concatenate(peaks), in_order(rows), source.remarks + counts)

    @property
    def duration_s(self) -> float:
        return len(self.peaks) / PEAKS_PER_S

    def correct(self, number: int, row: Row) -> None:
        """A `number` past the last adds the row."""
        if row.start_s > self.duration_s:
            raise UserError(f"the recording ends at {self.duration_s:.1f} s. Let the row start before that")
        self.rows[number : number + 1], self.is_saved = [checked(row)], False

    def before(self, start_s: float, end_s: float, rate_hz: int) -> Samples:
        excerpt = _Excerpt(self.path, start_s, end_s)
        return _for_playing(excerpt.blocks(), excerpt.rate_hz, rate_hz)

    def after(self, start_s: float, end_s: float, rate_hz: int, options: Options, models: Models) -> Samples:
        excerpt, rows = _Excerpt(self.path, start_s, end_s), completed(self.rows)
        inside = [_within(row, start_s, end_s) for row in self.rows if row.start_s < end_s and row.end_s > start_s]
        # The voices are those of the whole recording, whoever speaks in this stretch.
        blocks = render(excerpt, inside, options, models, Notes(), cast_rows(rows, options))
        return _for_playing(blocks, excerpt.rate_hz, rate_hz)

    def save_sheet(self, path: Path) -> None:
        plan.refuse_clashes([], [self.path], [path])
        with atomically(path, overwrite=True, mode=0o600) as partial:
            write_sheet(partial, {self.path.name: self.rows})
        self.is_saved = True

    def read_sheet(self, path: Path) -> list[Row]:
        return in_order(rows_by_recording(path, [self.path.name], False)[self.path.name])

    def export(
        self,
        target: Path,
        kinds: list[str],
        originals: list[Path],
        options: Options,
        models: Models,
        advance: Callable[[float], None],
    ) -> list[str]:
        """Replaces `target` with its transcripts, as the user chose it, but none of the `originals`. Gives remarks."""
        jobs = plan.with_transcripts([plan.plan_file(self.path, target, options.picture)], kinds, False)
        plan.refuse_clashes(jobs, originals, [])
        if not target.exists() and (existing := [path for path in jobs[0].transcripts if path.exists()]):
            raise UserError(f"{existing[0]} exists already. Choose another name.")
        outcome = run_job(replace(jobs[0], rows=list(self.rows), overwrite=True), options, models, advance)
        if not outcome.done:
            raise UserError(outcome.remarks[0])
        return [remark.removeprefix(f"{self.path}: ") for remark in outcome.remarks]

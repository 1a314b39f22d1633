"""Keeps what a batch has finished, so that a second run goes on where the first one stopped."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from voiceveil.app.files.job import Job, Outcome
from voiceveil.app.files.options import Options
from voiceveil.app.files.receipts import digest, recipe_of, state_of, with_receipt
from voiceveil.app.files.sheet import Sheet, name_key, read_sheet, write_sheet
from voiceveil.errors import UserError


class Progress:
    """A result counts as finished only if the same recording and the same options made it, and it is unchanged.

    `jobs` are those that are left. The sheet, if one is wanted, is written again after each of them.
    """

    def __init__(self, jobs: list[Job], options: Options, overwrite: bool, sheet: Path | None, is_folder: bool) -> None:
        terms = Path(options.words.terms).expanduser()
        how = digest(options, state_of(terms) if terms.is_file() else None)
        self._sheet, self._sheet_recipe = sheet, digest(how, sorted(job.source.resolve() for job in jobs))
        self._rows = self._earlier_rows(sheet, overwrite) if sheet else {}
        self._sheet_state = state_of(sheet) if sheet and sheet.exists() else None
        self.jobs: list[Job] = []
        self.failures, self.term_counts = 0, Counter[str]()
        for job in jobs:
            recipe = digest(how, job.source.resolve(), job.source.exists() and state_of(job.source), job.rows)
            present = [recipe_of(path) == recipe for path in job.results if os.path.lexists(path)]
            is_ours = bool(present) and all(present)
            is_finished = (
                is_ours and len(present) == len(job.results) and (not sheet or name_key(job.name) in self._rows)
            )
            if overwrite or not (is_finished and is_folder):
                self.jobs.append(replace(job, recipe=recipe, overwrite=overwrite or (is_ours and not is_finished)))

    def _earlier_rows(self, sheet: Path, overwrite: bool) -> Sheet:
        if not os.path.lexists(sheet):
            return {}
        if (recipe := recipe_of(sheet)) is None:
            raise UserError(
                f"{sheet} exists, and may hold corrections. Render it with --from-sheet, or name another for --sheet."
            )
        if recipe != self._sheet_recipe and not overwrite:
            raise UserError(f"{sheet} exists already. Choose another name, or add --overwrite.")
        return {} if overwrite else read_sheet(sheet)

    def finished(self, job: Job, outcome: Outcome) -> None:
        self.failures += not outcome.done
        self.term_counts.update(outcome.term_counts)
        if self._sheet and outcome.done:
            if self._sheet.exists() and state_of(self._sheet) != self._sheet_state:
                raise UserError(f"{self._sheet} was changed while this ran. Correct it only once the run has ended.")
            self._rows[name_key(job.name)] = outcome.rows
            with with_receipt(self._sheet, self._sheet_recipe, overwrite=True, mode=0o600) as partial:
                write_sheet(partial, self._rows)
            self._sheet_state = state_of(self._sheet)

"""Runs the jobs side by side, under one progress bar."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

from tqdm import tqdm

from voiceveil.app.files.job import Job, Outcome, Treatment, run_job


def run_batch(jobs: list[Job], how: Treatment, workers: int) -> int:
    """The number of recordings that failed. Threads share one copy of the models, which run outside the GIL."""
    interrupted, counting = threading.Event(), threading.Lock()
    layout = "{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
    with tqdm(total=len(jobs), bar_format=layout, disable=None) as bar, ThreadPoolExecutor(workers) as pool:

        def work(job: Job) -> Outcome:
            left = 1.0

            def advance(share: float) -> None:
                nonlocal left
                if interrupted.is_set():
                    raise KeyboardInterrupt
                with counting:
                    bar.update(min(share, left, len(jobs) - bar.n))
                left = max(0, left - share)

            outcome = run_job(job, how, advance)
            advance(left)
            return outcome

        failures = 0
        try:
            for future in as_completed([pool.submit(work, job) for job in jobs]):
                outcome = future.result()
                failures += not outcome.done
                for remark in outcome.remarks:
                    bar.write(remark, sys.stderr)
        finally:
            interrupted.set()
            pool.shutdown(cancel_futures=True)
    return failures

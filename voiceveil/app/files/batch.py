"""Runs the jobs side by side, under one progress bar."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed

from tqdm import tqdm

from voiceveil.app.files.job import Job, Outcome, run_job
from voiceveil.app.files.options import Models, Options


def run_batch(
    jobs: list[Job], options: Options, models: Models, workers: int, finished: Callable[[Job, Outcome], None]
) -> None:
    """Threads share one copy of the models, which run outside the GIL. `finished` is called in this thread."""
    interrupted, counting = threading.Event(), threading.Lock()
    layout = "{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
    with tqdm(total=len(jobs), bar_format=layout, disable=None) as bar, ThreadPoolExecutor(workers) as pool:

        def work(job: Job) -> tuple[Job, Outcome]:
            left = 1.0

            def advance(share: float) -> None:
                nonlocal left
                if interrupted.is_set():
                    raise KeyboardInterrupt
                with counting:
                    bar.update(min(share, left, len(jobs) - bar.n))
                left = max(0, left - share)

            outcome = run_job(job, options, models, advance)
            advance(left)
            return job, outcome

        try:
            for future in as_completed([pool.submit(work, job) for job in jobs]):
                job, outcome = future.result()
                finished(job, outcome)
                for remark in outcome.remarks:
                    bar.write(remark, sys.stderr)
        finally:
            interrupted.set()
            pool.shutdown(cancel_futures=True)

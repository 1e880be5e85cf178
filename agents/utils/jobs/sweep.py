"""Runs the jobs that a folder has no result for."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scat_env.checks import whole_number
from scat_env.runtime.threads import available_cores

from .cluster import require_reachable, run_on_ray
from .job import Failure, Job, JsonObject, Output
from .local import run_here, run_on_workers
from .store import store_failure, store_output, stored_record

Outcomes = dict[str, JsonObject | Failure]  # by the job's place
# Told how many jobs are over, of how many, and which has just ended; first with no job, of those skipped.
Watcher = Callable[[int, int, Job | None, Failure | None], None]


@dataclass(frozen=True)
class Backend:
    workers: int | None = None  # None: one for each core. 0: this process
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            whole_number("--workers", self.workers, 0)
        if self.ray is not None:
            if self.workers is not None:
                raise ValueError("--workers does not go with --ray, which runs a job on each CPU it has")
            require_reachable(self.ray)

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[Job, Output | Failure]]:
        if self.workers == 0 or not jobs:
            return run_here(jobs)
        if self.ray is not None:
            return run_on_ray(jobs, self.ray)
        return run_on_workers(jobs, self.workers or available_cores())


def run_jobs(jobs: Sequence[Job], folder: Path, backend: Backend, watch: Watcher) -> Outcomes:
    """The outcome of every job. One that failed or was cut off before starts afresh."""
    stored = {job.place: stored_record(folder, job) for job in jobs}
    outcomes: Outcomes = {place: record for place, record in stored.items() if record is not None}
    watch(len(outcomes), len(jobs), None, None)
    with contextlib.closing(backend.run([job for job in jobs if job.place not in outcomes])) as ended:
        for job, outcome in ended:
            if isinstance(outcome, Failure):
                store_failure(folder, job, outcome)
                outcomes[job.place] = outcome
            else:
                outcomes[job.place] = store_output(folder, job, outcome)
            watch(len(outcomes), len(jobs), job, outcome if isinstance(outcome, Failure) else None)
    return outcomes

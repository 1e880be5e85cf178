"""Jobs on this machine. Workers last from job to job, as loading torch takes seconds."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from .job import Failure, Job, Output, attempt

_GRACE_SECONDS = 3  # for a stopped worker to clear its scratch folder


def run_here(jobs: Sequence[Job]) -> Generator[tuple[Job, Output | Failure]]:
    for job in jobs:
        yield job, attempt(job, os.getcwd())


def run_on_workers(jobs: Sequence[Job], count: int) -> Generator[tuple[Job, Output | Failure]]:
    """Yields each job as it ends. Unlike in the standard pools, a worker that dies costs only its own job."""
    waiting = deque(jobs)
    idle: list[_Worker] = []
    busy: dict[_Worker, Job] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                worker = idle.pop() if idle else _Worker()
                busy[worker] = waiting.popleft()
                worker.begin(busy[worker])
            for worker in _first_to_end(list(busy)):
                outcome, job = worker.outcome(), busy.pop(worker)
                if worker.process.is_alive():
                    idle.append(worker)
                yield job, outcome
    finally:
        for worker in (*idle, *busy):
            worker.stop()


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # torch's threads do not survive a fork
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, os.getcwd()))
        self.process.start()
        far_end.close()

    def begin(self, job: Job) -> None:
        with contextlib.suppress(OSError):  # it has died, which `outcome` reports
            self.pipe.send(job)

    def outcome(self) -> Output | Failure:
        with contextlib.suppress(EOFError, OSError):
            if self.pipe.poll():
                return self.pipe.recv()
        self.process.join(_GRACE_SECONDS)
        self.stop()
        code = self.process.exitcode or 0
        cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        return Failure(f"its worker process ended with {cause}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(_GRACE_SECONDS)
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _first_to_end(workers: list[_Worker]) -> list[_Worker]:
    signs: dict[Any, _Worker] = {
        sign: worker for worker in workers for sign in (worker.pipe, worker.process.sentinel)
    }
    return list(dict.fromkeys(signs[sign] for sign in wait(list(signs))))


def _serve(pipe: Connection, working_folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwinds the job, which tidies up
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        while True:
            pipe.send(attempt(pipe.recv(), working_folder))
    except (EOFError, ConnectionError, KeyboardInterrupt):
        os._exit(128 + signal.SIGTERM)  # unloading torch in good order takes a second


def _end_with_parent() -> None:
    """A parent that is killed outright cannot stop its workers."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    signal.raise_signal(signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)

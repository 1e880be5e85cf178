"""A job, and the three places where it can run: this process, local workers and a Ray cluster."""

import contextlib
import gc
import importlib
import importlib.util
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import cloudpickle  # type: ignore[import-untyped]

from scat_env import AgentError
from scat_env.checks import whole_number
from scat_env.runtime.threads import available_cores

JsonObject = dict[str, Any]  # of what JSON can hold

_GRACE_SECONDS = 3  # for a stopped worker to clear its scratch folder
_RAY_TRIES = 4  # where a worker dies. A job's own error is returned, so it is never tried again
_RAY_PATIENCE_SECONDS = 10  # with no job ending, before looking for the reason
_RAY_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Output:
    """Files travel as bytes, as the worker may be on another machine."""

    record: JsonObject
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    message: str
    details: str = ""
    agent: str | None = None  # the name of the agent at fault
    timed_out: bool = False  # whether its fault was to give no answer
    error: BaseException | None = field(default=None, compare=False)  # only from a job run in this process


@dataclass(frozen=True)
class Job:
    """`work(settings, scratch_folder)` must depend on its settings alone, so that it can be run again."""

    title: str
    place: str  # the folder for its result, within the sweep's
    work: Callable[[JsonObject, Path], Output]
    settings: JsonObject
    gpu: bool = False  # Ray hides every GPU from a job that does not ask for one


Endings = Generator[tuple[Job, Output | Failure]]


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
            _require_reachable(self.ray)

    def run(self, jobs: Iterable[Job]) -> Endings:
        """Yields each job as it ends. On this machine, a job is taken from `jobs` only when it can start."""
        if self.workers == 0:
            return ((job, attempt(job, os.getcwd(), here=True)) for job in jobs)
        if self.ray is not None:
            return _run_on_ray(list(jobs), self.ray)
        return _run_on_workers(iter(jobs), self.workers or available_cores())


def attempt(job: Job, working_folder: str, here: bool = False) -> Output | Failure:
    """Run a job where the user's relative paths hold. Whatever goes wrong is returned, not raised."""
    folder = working_folder if os.path.isdir(working_folder) else "."
    with contextlib.chdir(folder), tempfile.TemporaryDirectory(prefix="scat-job-") as scratch:
        try:
            return job.work(job.settings, Path(scratch))
        except (Exception, SystemExit) as error:
            message = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            at_fault = error.agent if isinstance(error, AgentError) else None
            timed_out = isinstance(error.__cause__, TimeoutError)
            # The folder's random name would make two reports differ.
            message = message.replace(scratch, "SCRATCH")
            return Failure(message, traceback.format_exc(), at_fault, timed_out, error if here else None)
        finally:
            gc.collect()  # a model lies in a reference cycle, and its buffers would pile up from job to job


def _run_on_workers(jobs: Iterator[Job], count: int) -> Endings:
    """Workers last from job to job, as torch loads slowly. One that dies costs only its own job."""
    idle: list[_Worker] = []
    busy: dict[_Worker, Job] = {}
    try:
        while True:
            while len(busy) < count and (job := next(jobs, None)):
                worker = idle.pop() if idle else _Worker()
                busy[worker] = job
                worker.begin(job)
            if not busy:
                return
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
        # Or the worker would run the user's script again. What a job needs of it is pickled by value.
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            self.process.start()
        finally:
            sys.modules["__main__"] = script
        far_end.close()

    def begin(self, job: Job) -> None:
        with contextlib.suppress(OSError):  # it has died, which `outcome` reports
            self.pipe.send_bytes(cloudpickle.dumps(job))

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
    warnings.formatwarning = lambda message, *where, **more: f"warning: {message}\n"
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


def _require_reachable(address: str) -> None:
    """Ray itself would retry a wrong address for minutes."""
    if importlib.util.find_spec("ray") is None:
        raise ValueError('--ray needs Ray, an optional extra: pip install ".[ray]", or pip install ray')
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise ValueError(f"--ray must be auto or HOST:PORT, not {address!r}")
    try:
        socket.create_connection((host, port), _RAY_CONNECT_SECONDS).close()
    except OSError as error:
        raise ValueError(f"no Ray cluster answers at {address}: {error}") from None


def _run_on_ray(jobs: list[Job], address: str) -> Endings:
    """A job whose worker or node is lost is sent again, a few times."""
    if not jobs:
        return
    ray = _connect(address)

    def send(job: Job) -> Any:
        # With any other max_retries, Ray repeats without end a task that it has killed for its memory.
        return ray.remote(num_cpus=1, num_gpus=int(job.gpu), max_retries=0)(attempt).remote(job, os.getcwd())

    try:
        pending = {send(job): job for job in jobs}
        losses: Counter[str] = Counter()
        last_said = None
        while pending:
            ended, _ = ray.wait(list(pending), timeout=_RAY_PATIENCE_SECONDS)
            if not ended and (shortage := _shortage(ray, pending.values())) != last_said:
                last_said = shortage
                if shortage:
                    print(f"waiting for Ray: {shortage}", file=sys.stderr, flush=True)
            for reference in ended:
                job = pending.pop(reference)
                try:
                    outcome = ray.get(reference)
                except ray.exceptions.RayError as error:
                    losses[job.place] += 1
                    if losses[job.place] < _RAY_TRIES and not isinstance(error, ray.exceptions.RayTaskError):
                        pending[send(job)] = job
                        continue
                    outcome = _failure(error)
                yield job, outcome
    finally:
        ray.shutdown()  # which cancels what is left


def _shortage(ray: Any, jobs: Iterable[Job]) -> str | None:
    """Why no further job can start, if none can. Ray leaves out a resource of which there is none."""
    for resource in ("CPU", "GPU") if any(job.gpu for job in jobs) else ("CPU",):
        total = ray.cluster_resources().get(resource, 0)
        if total < 1:
            return f"the cluster has no {resource}, so no job that needs one can start until one joins"
        if ray.available_resources().get(resource, 0) < 1:
            return f"no {resource} is free of the cluster's {total:g}; these jobs or others hold them all"
    return None


def _failure(error: Exception) -> Failure:
    cause = getattr(error, "cause", error)
    first_line = str(cause).strip().partition("\n")[0]  # Ray's account of a memory kill fills a screen
    return Failure(f"Ray could not run it: {type(cause).__name__}: {first_line}", str(error))


def _connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = importlib.import_module("ray")
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError) as error:
        raise ValueError(f"could not join the Ray cluster at {address}: {error}") from None
    return ray

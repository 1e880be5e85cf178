"""Jobs on a Ray cluster."""

import importlib
import importlib.util
import logging
import os
import socket
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from typing import Any
from urllib.parse import urlsplit

from .job import Failure, Job, Output, attempt

_TRIES = 4  # where a worker dies. A job's own error is returned, so it is never tried again
_PATIENCE_SECONDS = 10  # with no job ending, before looking for the reason
_CONNECT_SECONDS = 5


def require_reachable(address: str) -> None:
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
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ValueError(f"no Ray cluster answers at {address}: {error}") from None


def run_on_ray(jobs: Sequence[Job], address: str) -> Generator[tuple[Job, Output | Failure]]:
    """Yields each job as it ends. One whose worker or node is lost is sent again, a few times."""
    ray = _connect(address)
    try:
        # With any other max_retries, Ray repeats without end a task that it has killed for its memory.
        remote_attempt = ray.remote(num_cpus=1, max_retries=0)(attempt)
        pending = {remote_attempt.remote(job, os.getcwd()): job for job in jobs}
        losses: Counter[str] = Counter()
        last_said = None
        while pending:
            ended, _ = ray.wait(list(pending), timeout=_PATIENCE_SECONDS)
            if not ended and (shortage := _shortage(ray)) != last_said:
                last_said = shortage
                if shortage:
                    print(f"waiting for Ray: {shortage}", file=sys.stderr, flush=True)
            for reference in ended:
                job = pending.pop(reference)
                try:
                    outcome = ray.get(reference)
                except ray.exceptions.RayError as error:
                    losses[job.place] += 1
                    if losses[job.place] < _TRIES and not isinstance(error, ray.exceptions.RayTaskError):
                        pending[remote_attempt.remote(job, os.getcwd())] = job
                        continue
                    outcome = _failure(error)
                yield job, outcome
    finally:
        ray.shutdown()  # which cancels what is left


def _shortage(ray: Any) -> str | None:
    """Why no further job can start, if none can. Ray leaves out a resource of which there is none."""
    cpus = ray.cluster_resources().get("CPU", 0)
    if cpus < 1:
        return "the cluster has no CPU, so no job can start until a node with one joins"
    if ray.available_resources().get("CPU", 0) < 1:
        return f"no CPU is free of the cluster's {cpus:g}; these jobs or others hold them all"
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

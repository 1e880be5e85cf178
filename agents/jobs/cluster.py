"""Jobs on a Ray cluster."""

import importlib
import importlib.util
import logging
import os
import socket
from collections.abc import Generator, Sequence
from typing import Any
from urllib.parse import urlsplit

from .job import Failure, Job, Output, attempt

_RETRIES = 3  # after a worker's death. A job's own error is returned, so it is never retried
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
    """Yields each job as it ends. Ray moves the jobs of a node that is lost to another."""
    ray = _connect(address)
    try:
        remote_attempt = ray.remote(num_cpus=1, max_retries=_RETRIES)(attempt)
        pending = {remote_attempt.remote(job, os.getcwd()): job for job in jobs}
        while pending:
            (reference,), _ = ray.wait(list(pending))
            try:
                outcome = ray.get(reference)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", error)
                outcome = Failure(f"Ray could not run it: {type(cause).__name__}: {cause}", str(error))
            yield pending.pop(reference), outcome
    finally:
        ray.shutdown()  # which cancels what is left


def _connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = importlib.import_module("ray")
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError) as error:
        raise ValueError(f"could not join the Ray cluster at {address}: {error}") from None
    return ray

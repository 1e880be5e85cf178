"""The options and the progress lines that the commands which run jobs have in common."""

import argparse
import sys

from ..reports.text import printable
from ..utils.jobs import Backend, Failure, Job

SOME_FAILED = 1  # the exit code of a sweep whose report lists failures


def add_backend_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workers", type=int, metavar="N", help="local processes (default: one a core; 0: this process)")
    add("--ray", metavar="ADDRESS", help="run on a Ray cluster: auto or HOST:PORT")


def backend_from(arguments: argparse.Namespace) -> Backend:
    return Backend(arguments.workers, arguments.ray)


def print_progress(over: int, total: int, job: Job | None, failure: Failure | None) -> None:
    if job is not None:
        ending = f" FAILED: {failure.message}" if failure else ""
        print(printable(f"[{over}/{total}] {job.title}{ending}"), file=sys.stderr, flush=True)
    elif over:
        print(f"{over} of {total} are already finished", file=sys.stderr, flush=True)

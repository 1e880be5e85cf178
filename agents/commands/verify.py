"""Check a benchmark's result by evaluating its exported weights again."""

import argparse
from pathlib import Path

from ..reports.text import message_text
from .arguments import SOME_FAILED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, help="a benchmark's folder, or its report.json")


def run(arguments: argparse.Namespace) -> int:
    from ..benchmark.verification import verify

    faults = []
    for title, fault in verify(arguments.result):
        print(message_text(f"FAILED: {title}: {fault}" if fault else f"ok: {title}"), flush=True)
        faults.append(fault is not None)
    print(f"{sum(faults)} of {len(faults)} checks failed" if any(faults) else "the result holds")
    return SOME_FAILED if any(faults) else 0

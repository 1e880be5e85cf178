"""Make one page of the benchmark's published runs and of any result files."""

import argparse
from pathlib import Path

from ..reports.text import printable
from ..utils.files import write_atomically
from .outputs import require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="*", type=Path, metavar="RESULT", help="a benchmark's folder, or its report.json")
    add("--page", type=Path, default=Path("scoreboard.html"), metavar="FILE", help="default: scoreboard.html")


def run(arguments: argparse.Namespace) -> int:
    from ..benchmark.results import scoreboard

    page = scoreboard(arguments.results)
    require_writable("--page", arguments.page, ".html")
    write_atomically(arguments.page, page.html())
    print(printable(f"the scoreboard is in {arguments.page}"))
    return 0

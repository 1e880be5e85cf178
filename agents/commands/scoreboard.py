"""Make one page of suite 2's published runs and of any result files."""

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
    from ..benchmark.suite2.presenting import scoreboard_page
    from ..benchmark.suite2.report import build_boards
    from ..benchmark.suite2.results import merged, read_results

    boards = build_boards(merged(run for path in arguments.results for run in read_results(path)["runs"]))
    if not boards:
        raise ValueError("there are no runs to show; name the folder of a `scat benchmark --suite 2`")
    require_writable("--page", arguments.page, ".html")
    write_atomically(arguments.page, scoreboard_page(boards))
    print(printable(f"the scoreboard is in {arguments.page}"))
    return 0

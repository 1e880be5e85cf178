"""Play agents round robin, and rate them."""

import argparse
import contextlib
import functools
import sys
import tempfile
from pathlib import Path

from ..evaluation.tournament.pairings import MOVE_SECONDS, Tournament
from ..reports.text import message_text, printable
from ..utils.jobs import Backend, Failure, Outcomes, claimed
from .arguments import AGENT_HELP, SOME_FAILED, add_backend_arguments, add_game_arguments, count, game_asked
from .outputs import however_it_ends, print_progress, publish


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=AGENT_HELP)
    add("--out", type=Path, metavar="DIR", help="keep the results here, with report.json, .csv and .html")
    add_game_arguments(parser)
    add("--games", type=count, default=20_000, help="for each pairing (default: 20,000)")
    add("--seed", type=count, default=0)
    add(
        "--move-seconds",
        type=float,
        default=MOVE_SECONDS,
        metavar="S",
        help=f"leave out an agent that takes longer over a move (default: {MOVE_SECONDS:g})",
    )
    add_backend_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..evaluation.tournament.report import Report  # SciPy loads slowly, and --help does without it

    backend, out, outcomes = Backend(arguments.workers, arguments.ray), arguments.out, Outcomes()
    game_for = functools.partial(game_asked, arguments)
    tournament = Tournament.of(
        arguments.agents, game_for, arguments.games, arguments.seed, arguments.move_seconds
    )
    for spec, cause in tournament.absent.items():
        print(message_text(f"{spec} is left out: {cause}"), file=sys.stderr)

    def report() -> None:
        if outcomes:
            figures = Report.of(tournament, outcomes)
            page = figures.page()
            files = {"json": figures.json(), "csv": figures.csv(), "html": page.html()}
            publish(page.text(), {out and out / f"report.{suffix}": text for suffix, text in files.items()})

    place = contextlib.nullcontext(out) if out else tempfile.TemporaryDirectory(prefix="scat-tournament-")
    with place as folder, claimed(Path(folder), "tournament"), however_it_ends(report):
        tournament.play(Path(folder), backend, print_progress, outcomes)
    if out:
        print(printable(f"the report is in {out / 'report.html'}"))
    failed = tournament.absent or any(isinstance(outcome, Failure) for outcome in outcomes.values())
    return SOME_FAILED if failed else 0

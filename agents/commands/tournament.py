"""Play agents round robin, and rate them."""

import argparse
import sys
import tempfile
from pathlib import Path

from scat_env.runtime.seating import check_can_play

from ..evaluation.entrants import enter
from ..evaluation.tournament.pairings import Tournament
from ..evaluation.tournament.stored import Sources, carry_over
from ..registry import load_with_sources
from ..reports.text import printable
from ..utils.jobs import Backend, run_jobs
from ..utils.jobs.store import claimed
from .arguments import add_game_arguments, count, game_asked
from .jobs import SOME_FAILED, add_backend_arguments, backend_from, print_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help="a name, a run folder, a model file, or my_bot.py:MyBot")
    add("--out", type=Path, metavar="DIR", help="keep the results here, with report.json, .csv and .html")
    add_game_arguments(parser)
    add("--games", type=count, default=20_000, help="for each pairing (default: 20,000)")
    add("--seed", type=count, default=0)
    add_backend_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    backend = backend_from(arguments)
    agents, files = zip(*map(load_with_sources, arguments.agents), strict=True)
    rules = game_asked(arguments, agents)
    for agent in agents:
        check_can_play(agent, rules)
    if len(agents) < 2:
        raise ValueError("a tournament needs at least two agents")
    tournament = Tournament(enter(arguments.agents, agents, files), rules, arguments.games, arguments.seed)
    sources = dict(zip(arguments.agents, files, strict=True))
    if arguments.out is None:
        with tempfile.TemporaryDirectory(prefix="scat-tournament-") as folder:
            return _play(tournament, sources, Path(folder), backend)
    status = _play(tournament, sources, arguments.out, backend)
    print(printable(f"the report is in {arguments.out / 'report.html'}"))
    return status


def _play(tournament: Tournament, sources: Sources, folder: Path, backend: Backend) -> int:
    from ..evaluation.tournament.presenting import page, summary, table
    from ..evaluation.tournament.report import build_report
    from ..reports.files import write_report  # these load slowly, and --help does without them

    with claimed(folder, "tournament"):
        jobs, doubtful = carry_over(tournament.jobs(), sources, folder)
        for job in doubtful:
            print(f"{job.title} is played again: its result does not cover every file", file=sys.stderr)
        report = build_report(tournament, run_jobs(jobs, folder, backend, print_progress))
        write_report(folder, report, table(report), page(report))
    print(summary(report))
    return SOME_FAILED if report["failures"] else 0

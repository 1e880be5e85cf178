"""Find what each decision of an agent or a recorded player cost, and write a page to step through them."""

import argparse
import contextlib
import json
import sys
import zipfile
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from scat_env.render.text import counted

from ..evaluation.players import Player, load_players
from ..evaluation.review.costs import Review
from ..evaluation.review.games import HANDS, Settings, Subject, played_by, recorded_in
from ..evaluation.review.judge import BUDGET, model_of
from ..evaluation.review.page import review_page
from ..evaluation.review.report import Report
from ..registry import load
from ..reports.text import printable
from .arguments import add_game_arguments, count, game_asked
from .outputs import however_it_ends, publish, refuse_a_file, require_writable

_RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt")
_AGENT_SUFFIXES = (".zip", ".safetensors", ".py")
_FOR_AGENTS = ("against", "game", "players", "episode", "hands", "rule")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "subject",
        metavar="AGENT_OR_RECORDS",
        help="an agent, as for scat evaluate, or a file of game records",
    )
    add("--out", type=Path, default=Path("runs/review"), metavar="DIR", help="default: runs/review")
    add("--size", type=count, metavar="HANDS", help=f"how many hands to review (default: {HANDS})")
    add("--games", type=count, help="review so many whole games instead")
    add("--against", metavar="RIVAL", help="whom an agent plays (default: a strong rival for the game)")
    add_game_arguments(parser)
    add("--player", metavar="NAME", help="whom to review in records (default: seat 0 of the first game)")
    add("--model", metavar="AGENT", help="take the rivals to play like this agent")
    add("--budget", type=count, default=BUDGET, help=f"rollouts of each move in a search (default: {BUDGET})")
    add("--seed", type=count, default=0)


def run(arguments: argparse.Namespace) -> int:
    figures, page = arguments.out / "report.json", arguments.out / "report.html"
    refuse_a_file(arguments.out)
    _refuse_another_report(figures, page)
    require_writable("--out", figures, ".json")
    require_writable("--out", page, ".html")
    review = Review(subject := _subject(arguments))

    def report() -> None:
        hands, decisions = review.finished()
        if not hands:
            return
        found = Report.of(review, arguments.seed)
        files: dict[Path | None, str | bytes] = {figures: found.json()}
        try:
            files[page] = review_page(subject, decisions, found)
        finally:  # the page takes seconds, in which another Ctrl-C may come
            publish(found.text(), files)
        print("", *map(printable, [*subject.notes, f"wrote {page} and {figures}"]), sep="\n")

    total = sum(hand.seats for hand in review.hands)
    print(f"reviewing {counted(total, 'hand', 'hands')}; Ctrl-C reports those that are done", file=sys.stderr)
    console = Console(stderr=True)
    with (
        however_it_ends(report),
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        task = bar.add_task("judging")
        review.judge(lambda done, total: bar.update(task, completed=done, total=total))
    if subject.fault:
        raise subject.fault
    return 0


def _subject(arguments: argparse.Namespace) -> Subject:
    model = None if arguments.model is None else load(arguments.model)
    settings = Settings(arguments.size, arguments.games, model, arguments.budget, arguments.seed)
    path = Path(arguments.subject).expanduser()
    if _holds_records(path):
        for option in _FOR_AGENTS:
            if getattr(arguments, option) not in (None, []):
                raise ValueError(f"--{option} is for an agent; the games in {path} have been played")
        return recorded_in(path, arguments.player, settings)
    if arguments.player is not None:
        raise ValueError(f"--player is for a file of records, and {arguments.subject} is not one")
    players = load_players([spec for spec in (arguments.subject, arguments.against) if spec is not None])
    rules = game_asked(arguments, [*(player.agent for player in players), model])
    rival = Player.of(model_of([], rules)) if arguments.against is None else players[1]
    return played_by(players[0], rival, rules, settings)


def _holds_records(path: Path) -> bool:
    """Any file does, but a model or code. One that is missing goes by its name, unless that is a setting."""
    if not path.exists():
        return path.suffix.lower() in _RECORD_SUFFIXES and "=" not in path.as_posix()
    is_agent = path.suffix.lower() in _AGENT_SUFFIXES or (path.is_file() and zipfile.is_zipfile(path))
    return not (is_agent or path.is_dir())


def _refuse_another_report(figures: Path, page: Path) -> None:
    """Tournaments and benchmarks give their reports the same names."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        if figures.is_file() and json.loads(figures.read_bytes())["report"] == "review":
            return
    if figures.is_file() or page.is_file():
        raise ValueError(f"{figures.parent} holds a report that is no review's; choose another --out")

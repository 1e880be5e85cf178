"""Find what each decision of an agent or a recorded player cost, and write a page to step through them."""

import argparse
import functools
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from ..evaluation.review.costs import judged
from ..evaluation.review.games import GAMES, Subject, played_by, recorded_in
from ..evaluation.review.judge import BUDGET, model_of
from ..evaluation.review.page import review_page
from ..evaluation.review.report import report_json, review_report, summary_text
from ..registry import load
from ..reports.text import printable
from ..utils.files import write_atomically
from .arguments import add_game_arguments, count, game_asked
from .outputs import refuse_a_file, require_writable

_RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt")
_FOR_AGENTS = ("against", "game", "players", "episode", "hands", "rule")
_OPENING = 64  # bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "subject",
        metavar="AGENT_OR_RECORDS",
        help="an agent, as for scat evaluate, or a file of game records",
    )
    add("--out", type=Path, default=Path("runs/review"), metavar="DIR", help="default: runs/review")
    add("--games", type=count, default=GAMES, help=f"to play, or the most to read (default: {GAMES})")
    add("--against", metavar="RIVAL", help="whom an agent plays (default: a strong rival for the game)")
    add_game_arguments(parser)
    add("--player", metavar="NAME", help="whom to review in records (default: seat 0 of the first game)")
    add("--model", metavar="AGENT", help="take the rivals to play like this agent")
    add("--budget", type=count, default=BUDGET, help=f"rollouts of each move in a search (default: {BUDGET})")
    add("--seed", type=count, default=0)


def run(arguments: argparse.Namespace) -> int:
    figures, page = arguments.out / "report.json", arguments.out / "report.html"
    refuse_a_file(arguments.out)
    require_writable("--out", figures, ".json")
    require_writable("--out", page, ".html")
    subject = _subject(arguments)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("judging")
        decisions = judged(subject.games, lambda done, total: bar.update(task, completed=done, total=total))
    report = review_report(subject, decisions, arguments.seed)
    try:
        write_atomically(figures, report_json(report))
        write_atomically(page, review_page(subject, decisions, report))
    finally:  # a full disk does not cost the figures
        print(summary_text(report))
    print("", *map(printable, [*subject.notes, f"wrote {page} and {figures}"]), sep="\n")
    return 0


def _subject(arguments: argparse.Namespace) -> Subject:
    load_once = functools.cache(load)
    model = None if arguments.model is None else load_once(arguments.model)
    settings = model, arguments.games, arguments.budget, arguments.seed
    path = Path(arguments.subject).expanduser()
    if _holds_records(path):
        for option in _FOR_AGENTS:
            if getattr(arguments, option) not in (None, []):
                raise ValueError(f"--{option} is for an agent; the games in {path} have been played")
        return recorded_in(path, arguments.player, *settings)
    if arguments.player is not None:
        raise ValueError(f"--player is for a file of records, and {arguments.subject} is not one")
    agents = [load_once(name) for name in (arguments.subject, arguments.against) if name is not None]
    rules = game_asked(arguments, agents)
    rival = model_of([], rules) if arguments.against is None else agents[1]
    return played_by(agents[0], rival, rules, *settings)


def _holds_records(path: Path) -> bool:
    """By its name or its start. An agent's setting, as in `bot.py:Bot:path=w.json`, is no such name."""
    if not path.is_file():
        named = path.suffix.lower() in _RECORD_SUFFIXES and "=" not in path.as_posix()
        return not path.is_dir() and (named or path.exists())
    with path.open("rb") as file:
        opening = file.read(_OPENING).translate(None, b"\x00\xef\xbb\xbf\xfe\xff \t\r\n")  # in any encoding
    is_model = path.suffix.lower() == ".safetensors"
    return path.suffix.lower() in _RECORD_SUFFIXES or (opening.startswith(b'{"') and not is_model)

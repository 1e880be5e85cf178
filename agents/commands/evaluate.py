"""Play an agent against others on duplicate deals, and report how it fares."""

import argparse
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scat_env import Rules
from scat_env.checks import whole_number
from scat_env.rules import rules_from
from scat_env.seating import check_can_play
from scat_env.threads import available_cores

from ..evaluation import evaluate
from ..evaluation.report import results_json, results_table
from ..evaluation.results import default_rules
from ..loading import load
from ..storage import write_atomically
from .arguments import count, given, setting

_USUAL_RIVALS = ["random", "greedy", "expert"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", help="a name, a run folder, a model file, or my_bot.py:MyBot")
    add("--against", nargs="+", action="extend", metavar="AGENT", help="rivals; each fills a table in turn")
    add("--table", nargs="+", metavar="AGENT", help="one mixed table: the other seats, clockwise")
    add("--players", type=count, help="2 to 9 (default: as trained, or 2)")
    add("--episode", type=str.lower, choices=("hand", "match"), help="default: as trained, or hand")
    add("--rule", type=setting, action="append", default=[], metavar="NAME=VALUE", help="any rule option")
    add("--games", type=count, default=10_000, help="for each rival, rounded up to whole rotations")
    add("--seed", type=count, default=0)
    add("--threads", type=count, help="default: all cores")
    add("--json", type=Path, metavar="FILE", help="also write the results here")


def run(arguments: argparse.Namespace) -> int:
    if arguments.json:
        _require_writable(arguments.json)
    agent = load(arguments.agent)
    rivals = [load(name) for name in arguments.against or ([] if arguments.table else _USUAL_RIVALS)]
    table = [load(name) for name in arguments.table or []]
    everyone = [agent, *rivals, *table]
    rules = _rules(arguments, default_rules(*everyone))
    threads = available_cores() if arguments.threads is None else arguments.threads
    for seated in everyone:
        check_can_play(seated, rules)
    if arguments.threads is not None and "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(whole_number("threads", threads, 1))
    results = [
        evaluate(agent, against, rules, games=arguments.games, seed=arguments.seed, threads=threads)
        for against in ([table] if table else []) + rivals
    ]
    print(results_table(results))
    if arguments.json:
        write_atomically(arguments.json, results_json(results))
    return 0


def _rules(arguments: argparse.Namespace, usual: Rules) -> Rules:
    seats = {"num_players": len(arguments.table) + 1} if arguments.table else {}
    asked = seats | dict(arguments.rule) | given(num_players=arguments.players, episode=arguments.episode)
    options: dict[str, Any] = asdict(usual)
    if asked.get("episode", usual.episode) != usual.episode:
        options["reward"] = None
    return rules_from(options | asked)


def _require_writable(file: Path) -> None:
    """Fail before the games are played, not after."""
    if file.is_dir():
        raise ValueError(f"--json needs a file, and {file} is a folder")
    file.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(file.parent, os.W_OK):
        raise ValueError(f"--json: cannot write in {file.parent}")

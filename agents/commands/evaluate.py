"""Play an agent against others on duplicate deals, and report how it fares."""

import argparse
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scat_env.checks import whole_number
from scat_env.runtime.seating import check_can_play
from scat_env.runtime.threads import available_cores

from ..evaluation import Result, evaluate
from ..evaluation.report import results_json, results_table
from ..evaluation.results import MAX_GAMES
from ..exact import best_response
from ..registry import load
from ..utils.files import write_atomically
from ..utils.seeds import first_stream
from .arguments import add_game_arguments, count, game_asked
from .outputs import added_text, record_file, require_writable

_USUAL_RIVALS = ["random", "greedy", "expert"]


@dataclass(frozen=True, kw_only=True)
class _ExactResult(Result):
    exploitability: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", help="a name, a run folder, a model file, or my_bot.py:MyBot")
    add("--against", nargs="+", action="extend", metavar="AGENT", help="rivals; each fills a table in turn")
    add("--table", nargs="+", metavar="AGENT", help="one mixed table: the other seats, clockwise")
    add("--temperature", type=float, help="for a network: 0 plays its likeliest move, 1 samples as trained")
    add_game_arguments(parser)
    add(
        "--exploitability",
        action="store_true",
        help="compute the exact best response in a small game, and play it as the first rival",
    )
    add("--games", type=count, default=10_000, help="for each rival, rounded up to whole rotations")
    add("--reduce-variance", action="store_true", help="take luck out of the mean reward: for slow agents")
    add("--seed", type=count, default=0)
    add("--threads", type=count, help="default: all cores")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--record", type=Path, metavar="FILE", help="add every game played to this file, for scat replay")


def threads_asked(arguments: argparse.Namespace) -> int:
    return available_cores() if arguments.threads is None else arguments.threads


def run(arguments: argparse.Namespace) -> int:
    if arguments.json:
        if arguments.record and arguments.record.resolve() == arguments.json.resolve():
            raise ValueError(f"--json and --record both name {arguments.json}; give each its own file")
        require_writable("--json", arguments.json, ".json")
    records = record_file(arguments.record)
    load_once = functools.cache(load)  # so that `evaluate` can tell when an agent plays itself
    if arguments.temperature is None:
        agent = load_once(arguments.agent)
    else:
        agent = _at_temperature(arguments.agent, arguments.temperature)
    usual_rivals = [] if arguments.table or arguments.exploitability else _USUAL_RIVALS
    rivals = [load_once(name) for name in arguments.against or usual_rivals]
    table = [load_once(name) for name in arguments.table or []]
    everyone = [agent, *rivals, *table]
    rules = game_asked(arguments, everyone, **({"num_players": len(table) + 1} if table else {}))
    threads = threads_asked(arguments)
    for seated in everyone:
        check_can_play(seated, rules)
    responses = []
    if arguments.exploitability:
        _check_numbers(arguments.games, arguments.seed, threads)
        responses.append(best_response(agent, rules))
    results = [
        evaluate(
            agent,
            against,
            rules,
            games=arguments.games,
            seed=arguments.seed,
            threads=threads,
            record=records,
            reduce_variance=arguments.reduce_variance,
        )
        for against in responses + ([table] if table else []) + rivals
    ]
    lines = [results_table(results)]
    for response in responses:
        lines.append(f"exploitability: {response.value:.6f} lives a hand (exact)")
        results = [_ExactResult(**vars(result), exploitability=response.value) for result in results]
    try:
        if arguments.json:
            write_atomically(arguments.json, results_json(results))
    finally:  # neither a full disk nor a closed pipe costs both copies of the figures
        print(*lines, *([added_text(records)] if records else []), sep="\n")
    return 0


def _at_temperature(spec: str, temperature: float) -> Any:
    try:
        return load(spec, temperature=temperature)
    except ValueError as error:
        raise ValueError(f"{spec} cannot be played with --temperature {temperature:g}: {error}") from error


def _check_numbers(games: int, seed: int, threads: int) -> None:
    """Fail before the best response is computed, not after."""
    whole_number("games", games, 1, MAX_GAMES)
    first_stream("evaluation", seed)
    whole_number("threads", threads, 1)

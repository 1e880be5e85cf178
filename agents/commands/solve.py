"""Solve a small two-player game, and report its value and how exploitable the solution is."""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path

from scat_env import SMALL_GAMES, card_text
from scat_env.rules import rules_from

from ..exact import Solution, solve
from ..exact.cfr import DEFAULT_ITERATIONS, DEFAULT_TARGET
from ..utils.interrupts import deferred_interrupt
from .arguments import count, setting
from .outputs import publish, require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("game", type=str.lower, choices=tuple(SMALL_GAMES))
    add(
        "--rule", type=setting, action="append", default=[], metavar="NAME=VALUE", help="change a rule option"
    )
    add(
        "--target",
        type=float,
        default=DEFAULT_TARGET,
        help="stop at this exploitability (default: %(default)s)",
    )
    add("--iterations", type=count, default=DEFAULT_ITERATIONS, help="at most (default: %(default)s)")
    add("--out", type=Path, metavar="FILE", help="a new file for the strategy, as safetensors")


def run(arguments: argparse.Namespace) -> int:
    rules = rules_from(asdict(SMALL_GAMES[arguments.game]) | {"reward": None} | dict(arguments.rule))
    if arguments.out:
        require_writable("--out", arguments.out)
    with deferred_interrupt() as stop:
        solution = solve(rules, arguments.target, arguments.iterations, _show_progress, stop)
        publish(_text(solution), {arguments.out: solution.file_content()} if arguments.out else {})
        if solution.exploitability > arguments.target:
            cause = "it was stopped" if stop.is_set() else "--iterations ran out"
            print(f"warning: {cause} before the target of {arguments.target}", file=sys.stderr)
    return 0


def _text(solution: Solution) -> str:
    low, high = solution.bounds
    return (
        f"value to the first player: {solution.value:+.5f} lives a hand (proved: {low:+.5f} to {high:+.5f})\n"
        f"exploitability: {solution.exploitability:.6f} lives a hand ({solution.iterations:,} iterations)"
    )


def _show_progress(upcard: int, iterations: int, exploitability: float) -> None:
    if sys.stderr.isatty():
        print(f"upcard {card_text(upcard)}, iteration {iterations}: {exploitability:.6f}", file=sys.stderr)

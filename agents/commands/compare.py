"""Find which of two agents is better, against each other or a common rival, on the same deals."""

import argparse
import functools
import sys
from pathlib import Path

from ..evaluation.comparison import FIXED_GAMES, MOST_GAMES, Comparison, compare
from ..evaluation.report import comparison_json, comparison_text, look_text
from ..registry import load
from ..utils.files import write_atomically
from .arguments import INTERRUPTED, add_game_arguments, count, game_asked
from .evaluate import threads_asked
from .outputs import require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", metavar="A", help="a name, a run folder, a model file, or my_bot.py:MyBot")
    add("b", metavar="B", help="another; the difference is A less B")
    add("--against", metavar="RIVAL", help="a rival for both (default: A plays B)")
    add_game_arguments(parser)
    add(
        "--games",
        type=count,
        help=f"for each (default: {FIXED_GAMES:,}; with --until-decided the limit, {MOST_GAMES:,})",
    )
    add("--until-decided", action="store_true", help="stop as soon as one is shown to be better")
    add("--margin", type=float, default=0.0, help="call them even once the interval is within this of 0")
    add("--reduce-variance", action="store_true", help="take luck out of the difference: for slow agents")
    add("--seed", type=count, default=0)
    add("--threads", type=count, help="default: all cores")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")


def run(arguments: argparse.Namespace) -> int:
    if arguments.json:
        require_writable("--json", arguments.json, ".json")
    load_once = functools.cache(load)  # so that `compare` can tell when an agent is named twice
    rival = arguments.b if arguments.against is None else arguments.against
    a, b, against = (load_once(name) for name in (arguments.a, arguments.b, rival))
    looks: list[Comparison] = []

    def on_look(comparison: Comparison) -> None:
        looks.append(comparison)
        if comparison.until_decided:
            print(look_text(comparison), file=sys.stderr)

    status = 0
    try:
        compare(
            a,
            b,
            against,
            game_asked(arguments, [a, b, against]),
            games=arguments.games,
            until_decided=arguments.until_decided,
            margin=arguments.margin,
            reduce_variance=arguments.reduce_variance,
            seed=arguments.seed,
            threads=threads_asked(arguments),
            on_look=on_look,
        )
    except KeyboardInterrupt:
        if not looks:
            raise
        status = INTERRUPTED  # the latest look stands, whenever play is stopped
    try:
        if arguments.json:
            write_atomically(arguments.json, comparison_json(looks[-1]))
    finally:
        print(comparison_text(looks[-1]))
    return status

"""Find which of two agents is better, against each other or a common rival, on the same deals."""

import argparse
import sys

from ..evaluation.comparison import FIXED_GAMES, MOST_GAMES, Comparison, compare
from ..evaluation.players import load_players
from ..evaluation.report import comparison_json, comparison_text, look_text
from .arguments import AGENT_HELP, add_game_arguments, add_measure_arguments, count, game_asked
from .outputs import however_it_ends, publish, require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", metavar="A", help=AGENT_HELP)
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
    add_measure_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.json:
        require_writable("--json", arguments.json, ".json")
    a, b, rival = load_players([arguments.a, arguments.b, arguments.against or arguments.b])
    looks: list[Comparison] = []

    def on_look(comparison: Comparison) -> None:
        looks.append(comparison)
        if comparison.until_decided:
            print(look_text(comparison), file=sys.stderr)

    def report() -> None:
        if looks:
            publish(comparison_text(looks[-1]), {arguments.json: comparison_json(looks[-1])})

    with however_it_ends(report):
        compare(
            a,
            b,
            rival,
            game_asked(arguments, [a.agent, b.agent, rival.agent]),
            games=arguments.games,
            until_decided=arguments.until_decided,
            margin=arguments.margin,
            reduce_variance=arguments.reduce_variance,
            seed=arguments.seed,
            threads=arguments.threads,
            on_look=on_look,
        )
    return 0

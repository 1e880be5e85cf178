"""Play an agent against others on duplicate deals, and report how it fares."""

import argparse
from pathlib import Path

from scat_env.checks import whole_number
from scat_env.runtime.seating import agent_name, check_can_play

from ..evaluation import Result, evaluate
from ..evaluation.players import Player, load_players
from ..evaluation.report import results_json, results_table
from ..evaluation.results import MAX_GAMES
from ..registry import load
from .arguments import AGENT_HELP, add_game_arguments, add_measure_arguments, count, game_asked
from .outputs import added_text, however_it_ends, publish, record_file, require_writable

_USUAL_RIVALS = ["random", "greedy", "expert"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", help=AGENT_HELP)
    add("--against", nargs="+", action="extend", metavar="AGENT", help="rivals; each fills a table in turn")
    add("--table", nargs="+", action="extend", metavar="AGENT", help="one mixed table's rivals, clockwise")
    add("--temperature", type=float, help="for a network: 0 plays its likeliest move, 1 samples as trained")
    add_game_arguments(parser)
    add(
        "--exploitability",
        action="store_true",
        help="compute the exact best response in a small game, and play it as the first rival",
    )
    add("--games", type=count, default=10_000, help="for each rival, rounded up to whole rotations")
    add_measure_arguments(parser)
    add("--record", type=Path, metavar="FILE", help="add every game played to this file, for scat replay")


def run(arguments: argparse.Namespace) -> int:
    if arguments.json:
        if arguments.record and arguments.record.resolve() == arguments.json.resolve():
            raise ValueError(f"--json and --record both name {arguments.json}; give each its own file")
        require_writable("--json", arguments.json, ".json")
    records = record_file(arguments.record)
    agent, table, rivals = _players(arguments)
    everyone = [player.agent for player in (agent, *table, *rivals)]
    rules = game_asked(arguments, everyone, **({"num_players": len(table) + 1} if table else {}))
    for seated in everyone:
        check_can_play(seated, rules)
    lineups: list[object] = [*([table] if table else []), *rivals]
    exact: dict[str, float] = {}
    if arguments.exploitability:
        from ..exact import best_response

        _check_numbers(arguments)
        response = best_response(agent.agent, rules)
        lineups.insert(0, response)
        exact["exploitability"] = response.value
    results: list[Result] = []

    def report() -> None:
        lines = [results_table(results)] if results else []
        lines += [f"exploitability: {value:.6f} lives a hand (exact)" for value in exact.values()]
        if lines:
            lines += [added_text(records)] if records else []
            publish("\n".join(lines), {arguments.json: results_json(results, **exact)} if results else {})

    with however_it_ends(report):
        for against in lineups:
            result = evaluate(
                agent,
                against,
                rules,
                games=arguments.games,
                seed=arguments.seed,
                threads=arguments.threads,
                record=records,
                reduce_variance=arguments.reduce_variance,
                on_stop=results.append,
            )
            results.append(result)
    return 0


def _players(arguments: argparse.Namespace) -> tuple[Player, list[Player], list[Player]]:
    """The agent, the mixed table and the rivals. They are loaded together, so that their names differ."""
    spec, temperature, table = arguments.agent, arguments.temperature, arguments.table or []
    if temperature is not None:
        try:
            tempered = load(spec, temperature=temperature)
        except ValueError as error:
            raise ValueError(
                f"{spec} cannot be played with --temperature {temperature:g}: {error}"
            ) from error
        spec = Player(tempered, agent_name(tempered), f"{spec}:temperature={temperature:g}")
    rivals = arguments.against or ([] if table or arguments.exploitability else _USUAL_RIVALS)
    agent, *others = load_players([spec, *table, *rivals])
    return agent, others[: len(table)], others[len(table) :]


def _check_numbers(arguments: argparse.Namespace) -> None:
    """Fail before the best response is computed, not after."""
    whole_number("games", arguments.games, 1, MAX_GAMES)
    whole_number("seed", arguments.seed, 0)
    whole_number("threads", arguments.threads, 1)

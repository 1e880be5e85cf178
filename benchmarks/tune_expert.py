"""Tunes the expert's weights by an evolution strategy, and writes them to agents/scripted/tuned.py.

    python benchmarks tune_expert --players 2 3 4 6 9 --generations 150 --write
    python benchmarks tune_expert --players 2 3 4 6 9 --generations 15 --variants --write

Each run starts from the weights in that file. With `--exploit` it fits a best response to the expert
instead, and prints what that gains.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scat_agents.base import Agent
from scat_agents.evaluation import evaluate
from scat_agents.scripted import ExpertAgent, GreedyAgent, tuned
from scat_agents.scripted.heuristics import NAMES
from scat_agents.utils.seeds import first_stream
from scat_env import Rules
from scat_env.arrays import Array
from scat_env.runtime.seating import Seating
from scat_env.runtime.tables import Tables

# For each weight, a change that alters play by about as much as any other's does.
STEPS = {
    "rival_unmoved": 1.0,
    "rival_progress": 2.0,
    "rival_turns": 0.2,
    "rival_just_took": 0.8,
    "rival_swapped_out": 0.3,
    "rival_threw": 0.15,
    "rival_threw_ace": 2.0,
    "rival_passed": 0.1,
    "rival_took": 0.8,
    "rival_known": 0.3,
    "rival_known_pair": 2.0,
    "rival_outs": 0.05,
    "rival_full_suit": 1.5,
    "rival_knocked": 1.0,
    "rival_weakest": 0.2,
    "gift_ten": 1.5,
    "gift_ace": 2.5,
    "gift_suited": 0.8,
    "gift_suited_size": 0.1,
    "gift_known": 0.025,
    "gift_other_suit": 0.08,
    "gift_unknown": 0.06,
    "gift_passed": 0.01,
    "gift_threw": 0.01,
    "gift_least": 0.04,
    "gift_late": 1.2,
    "hold_target": 1.5,
    "hold_ready": 1.5,
    "hold_surplus": 0.5,
    "hold_gain": 0.35,
    "hold_gain_late": 1.2,
    "hold_gain_ready": 0.8,
    "hold_leap": 0.8,
    "hold_win": 12.0,
    "hold_foundation": 0.12,
    "hold_spare": 0.08,
    "draw_base": 0.7,
    "draw_gain": 0.7,
    "draw_leap": 1.0,
    "draw_win": 12.0,
    "draw_score": 0.13,
    "draw_late": 3.0,
    "draw_watched": 1.2,
    "knock_base": 1.0,
    "knock_gain": 0.6,
    "knock_win": 15.0,
    "knock_take": 0.5,
    "knock_gift": 0.4,
    "knock_ceiling": 0.8,
    "knock_penalty": 2.0,
    "knock_three_of_a_kind": 1.0,
    "knock_straight_flush": 1.0,
    "last_base": 2.0,
    "last_strength": 0.4,
    "last_late": 6.0,
    "last_sharpness": 0.08,
    "last_gift": 0.01,
    "last_draw": 1.5,
}
VARIANT_WEIGHTS = ("knock_penalty", "knock_three_of_a_kind", "knock_straight_flush")
VARIANTS = ({"knock_penalty": 1}, {"knock_penalty": 3}, {"three_of_a_kind": 30}, {"straight_flush": True})
FIELD_SIZE = 20
PAIRS = 100
HANDS_PER_CANDIDATE = 600
MOMENTUM = 0.6
CHECK_GAMES = 200_000


def expert_with(weights: Array) -> ExpertAgent:
    agent = ExpertAgent()
    agent.weights = weights
    return agent


def by_weight(**changes: float) -> Array:
    return np.array([changes.get(name, 0.0) for name in NAMES])


def draw_field(history: Sequence[Array], rng: np.random.Generator) -> list[Agent]:
    """Twenty rivals, most of them strong. Knock timing is not transitive, so no one rival will do."""
    latest, steps = history[-1], by_weight(**STEPS)
    earlier = [history[place] for place in rng.integers(len(history) // 3, len(history), 5)]
    perturbed = [latest + 0.5 * steps * rng.normal(size=len(NAMES)) for _ in range(3)]
    retimed = [
        latest + by_weight(knock_base=rng.normal(0, 2), rival_progress=rng.normal(0, 3)) for _ in range(4)
    ]
    experts = [expert_with(weights) for weights in [*[latest] * 6, *earlier, *perturbed, *retimed]]
    return [*experts, GreedyAgent(int(rng.integers(19, 25))), GreedyAgent(int(rng.integers(25, 29)))]


def seat_field(tables: Tables, field: Sequence[Agent]) -> None:
    """Each deal is played from every seat by agent 0, the candidate, against one rival from the field."""
    players, rows = tables.rules.num_players, np.arange(tables.count)
    plan = np.repeat(1 + rows[:, None] // players % len(field), players, axis=1)
    plan[rows, rows % players] = 0
    tables.seat(Seating([ExpertAgent(), *field], plan))


def mean_reward(tables: Tables, weights: Array, stream: int) -> float:
    rows = np.arange(tables.count)
    deals, seats = np.divmod(rows, tables.rules.num_players)
    tables.replace_agent(0, expert_with(weights))  # far quicker than seating everyone again
    tables.use_streams(np.uint64(stream) + deals.astype(np.uint64))
    tables.reset()
    return float(tables.state["seats"]["unpaid"][rows, seats].mean())


def tune(start: Array, rules: Rules, options: argparse.Namespace) -> Array:
    """The mean of the search's centres over its last half, which is steadier than the last one."""
    rng = np.random.default_rng([options.seed, rules.num_players])
    steps = by_weight(
        **{name: STEPS[name] for name in NAMES if (name in VARIANT_WEIGHTS) == options.variants}
    )
    games = FIELD_SIZE * rules.num_players * max(HANDS_PER_CANDIDATE // (FIELD_SIZE * rules.num_players), 1)
    rule_sets = [replace(rules, **variant) for variant in VARIANTS] if options.variants else [rules]
    arenas = [Tables(each, games, Seating.around_learner(each, ExpertAgent())) for each in rule_sets]
    history, velocity = [start], np.zeros(len(NAMES))
    for generation in range(options.generations):
        centre, gradient = history[-1], np.zeros(len(NAMES))
        field = [expert_with(start)] * FIELD_SIZE if options.exploit else draw_field(history, rng)
        for tables in arenas:
            seat_field(tables, field)
        for pair in range(PAIRS):
            tables, direction = arenas[pair % len(arenas)], rng.choice([-1.0, 1.0], len(NAMES))
            stream = first_stream("tuning", options.seed, rules.num_players, generation, pair)
            shift = options.spread * steps * direction
            lead = mean_reward(tables, centre + shift, stream) - mean_reward(tables, centre - shift, stream)
            gradient += direction * lead / (2 * options.spread * PAIRS)
        velocity += (1 - MOMENTUM) * (gradient - velocity)
        rate = options.rate * (1 - 0.7 * generation / options.generations)
        history.append(centre + rate * steps * velocity)
    return np.mean(history[len(history) // 2 :], axis=0).round(4)


def report(weights: Array, start: Array, rules: Rules, seed: int) -> float:
    """Print how the weights fare, and return their lead over those they started from."""
    for label, rival in (("greedy", GreedyAgent()), ("its start", expert_with(start))):
        result = evaluate(expert_with(weights), rival, rules, games=CHECK_GAMES, seed=seed, purpose="tuning")
        low, high = result.ci95
        figures = f"{result.mean_reward:+.4f} [{low:+.4f}, {high:+.4f}]"
        print(f"{rules.num_players} players, against {label}: {figures}", flush=True)
    return result.mean_reward


def write(columns: dict[int, Array], path: Path) -> None:
    rows = np.array(list(columns.values())).T.tolist()
    lines = [f'    "{name}": {tuple(row)},\n' for name, row in zip(NAMES, rows, strict=True)]
    head = f'"""{tuned.__doc__}"""\n\nTABLE_SIZES = {tuple(columns)}\n'
    path.write_text(f"{head}TUNED = {{\n{''.join(lines)}}}\n")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--players", type=int, nargs="+", choices=tuned.TABLE_SIZES, default=[2])
    parser.add_argument("--generations", type=int, default=150)
    parser.add_argument("--spread", type=float, default=0.5, help="how far candidates differ, in STEPS")
    parser.add_argument("--rate", type=float, default=30, help="the first learning rate; 100 from far off")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--variants", action="store_true", help="tune only the weights for the variants")
    outcome = parser.add_mutually_exclusive_group()
    outcome.add_argument("--exploit", action="store_true", help="play only the weights that it starts from")
    outcome.add_argument("--write", action="store_true", help="keep the weights that beat their start")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    columns = dict(zip(tuned.TABLE_SIZES, np.array(list(tuned.TUNED.values())).T, strict=True))
    for players in options.players:
        rules, start = Rules(num_players=players, episode="hand"), columns[players]
        weights = tune(start, rules, options)
        # The variants' weights change nothing under the plain rules that the report plays.
        if report(weights, start, rules, options.seed) > 0 or options.variants:
            columns[players] = weights
    if options.write:
        write(columns, Path(tuned.__file__))


if __name__ == "__main__":
    main()

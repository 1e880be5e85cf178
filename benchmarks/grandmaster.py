"""Measures `grandmaster` beside `champion`, and writes the figures into docs/grandmaster.md."""

from typing import Any

from pages import publish, run_parts, table, with_margin

from scat_agents.evaluation import evaluate
from scat_agents.evaluation.statistics import student_interval
from scat_env import Rules
from scat_env.arrays import Array
from scat_env.runtime.threads import available_cores

PAGE, SEED = "grandmaster.md", 31  # no choice was steered by these deals
HANDS = 200_000
VARIANTS: list[dict[str, Any]] = [
    {},
    {"three_of_a_kind": 30},
    {"three_of_a_kind": 30.5},
    {"straight_flush": True},
    {"min_knock": 21},
    {"knock_penalty": 1},
    {"knock_penalty": 3},
    {"stand_pat": True},
    {"throw_down": True},
    {"stock_out": "reshuffle"},
    {"stock_out": "redeal"},
    {"three_of_a_kind": 30.5, "straight_flush": True, "min_knock": 21},
    {"three_of_a_kind": 30.5, "knock_penalty": 1},
    {"three_of_a_kind": 30.5, "min_knock": 17, "stand_pat": True, "throw_down": True},
]


def _returns(agent: str, rival: str, rules: Rules, games: int) -> Array:
    return evaluate(agent, rival, rules, games=games, seed=SEED, threads=available_cores()).returns


def _figure(returns: Array) -> str:
    return with_margin(returns.mean(), student_interval(returns))


def variants() -> None:
    rows = []
    for options in VARIANTS:
        rules = Rules(episode="hand", **options)
        name = ", ".join(f"`{key}={value!r}`" for key, value in options.items()) or "standard"
        played = (
            _returns("grandmaster", "expert", rules, HANDS),
            _returns("champion", "expert", rules, HANDS // 4),
        )
        rows.append([name, *map(_figure, played)])
    publish(PAGE, "variants", table(["rules", "`grandmaster`", "`champion`"], rows))


def tables() -> None:
    rows = []
    for players in range(2, 10):
        hands, matches = (1_000_000, 100_000) if players == 2 else (360_000 // players, 24_000 // players)
        by_hand = _returns("grandmaster", "champion", Rules(num_players=players, episode="hand"), hands)
        by_match = _returns("grandmaster", "champion", Rules(num_players=players), matches)
        cells = ([f"{len(each) * players:,}", _figure(each)] for each in (by_hand, by_match))
        rows.append([str(players), *(cell for pair in cells for cell in pair)])
    publish(PAGE, "tables", table(["players", "hands", "lives a hand", "matches", "reward a match"], rows))


def strangers() -> None:
    rows, rules = [], Rules(episode="hand")
    for rival in ("greedy", "cautious", "reckless", "population:test", "population:new"):
        ours, theirs = (_returns(agent, rival, rules, HANDS) for agent in ("grandmaster", "champion"))
        rows.append([f"`{rival}`", _figure(ours), _figure(ours - theirs)])
    publish(PAGE, "strangers", table(["against", "lives a hand", "more than `champion`"], rows))


if __name__ == "__main__":
    run_parts(__doc__, variants, tables, strangers)

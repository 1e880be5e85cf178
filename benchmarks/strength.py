"""Measures the agents in the box, and writes the figures into docs/opponents.md."""

import os

os.environ["OMP_NUM_THREADS"] = "1"

from pages import publish, run_parts, table, with_margin

from scat_agents.evaluation import Result, evaluate
from scat_env import Rules
from scat_env.runtime.threads import available_cores

SEED = 31  # no choice was steered by these deals
RUNGS = [("greedy", "random"), ("expert", "greedy"), ("expert", "cautious"), ("expert", "reckless")]
SCRIPTED = ("random", "greedy", "cautious", "reckless", "expert")


def _play(agent: str, against: str, players: int, episode: str, games: int) -> Result:
    rules = Rules(num_players=players, episode=episode)
    return evaluate(agent, against, rules, games=games, seed=SEED, threads=available_cores())


def _lives(result: Result) -> str:
    return with_margin(result.mean_reward, result.ci95)


def _wins(result: Result) -> str:
    low, high = result.win_rate_ci95
    assert low is not None and high is not None
    return f"{result.win_rate:.1%} ± {100 * (high - low) / 2:.1f}"


def ladder() -> None:
    sizes = (2, 4, 9)
    header = ["", *(f"{players} players" for players in sizes)]
    rows = [
        [
            f"`{agent}` against `{rival}`",
            *(_lives(_play(agent, rival, size, "hand", 10**6)) for size in sizes),
        ]
        for agent, rival in RUNGS
    ]
    publish("opponents.md", "hands", table(header, rows))


def heads_up() -> None:
    rows = []
    for rival in SCRIPTED:
        effort = 5 if rival == "expert" else 1
        hands = _play("champion", rival, 2, "hand", 100_000 * effort)
        matches = _play("champion", rival, 2, "match", 10_000 * effort)
        rows.append([f"`{rival}`", f"{hands.games:,}", _lives(hands), f"{matches.games:,}", _wins(matches)])
    publish("opponents.md", "heads-up", table(["against", "hands", "lives a hand", "matches", "won"], rows))


if __name__ == "__main__":
    run_parts(__doc__, ladder, heads_up)

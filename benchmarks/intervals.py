"""Measures how often the 95% intervals hold the truth, for docs/evaluation.md."""

import argparse
import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from scat_agents import load
from scat_agents.commands.arguments import count
from scat_agents.evaluation.arena import Duplicate
from scat_agents.evaluation.statistics import Interval, reward_interval, share_interval, student_interval
from scat_agents.utils.seeds import first_stream
from scat_env import Rules

PAIRINGS = (
    ("expert", "random"),
    ("random", "greedy"),
    ("expert", "greedy"),
    ("cautious", "expert"),
    ("greedy", "greedy"),
    ("greedy:knock_at=26", "greedy"),
)
TABLES = (2, 3, 4, 6, 9)
EPISODES = (("hand", "lives"), ("match", "win"), ("match", "lives"))
SIZES = (100, 300, 1_000)
ROUNDING = 1e-12
Method = Callable[[np.ndarray], Interval]


def resampled(method: Method, deals: np.ndarray, size: int, times: int) -> np.ndarray:
    """A row of low ends and a row of high ones, for runs drawn from the deals of one long run."""
    rng = np.random.default_rng(size)
    return np.array([method(rng.choice(deals, size)) for _ in range(times)]).T


def coverage(method: Method, deals: np.ndarray, size: int, times: int) -> float:
    lows, highs = resampled(method, deals, size, times)
    return float(np.mean((lows - ROUNDING <= deals.mean()) & (deals.mean() <= highs + ROUNDING)))


def pairings(seeds: int, games: int) -> None:
    covered, widths = {}, {}
    for players, (episode, reward), (agent, rival) in itertools.product(TABLES, EPISODES, PAIRINGS):
        rules = Rules(num_players=players, episode=episode, reward=reward)
        lineup = [load(agent), *[load(rival)] * (players - 1)]
        tallies = Duplicate(lineup, rules, games // players, first_stream("evaluation", 0)).play()
        methods: dict[str, Method] = {"reward": partial(reward_interval, rules=rules), "won": share_interval}
        for figure, method in methods.items():
            name = f"{agent} against {rival}, {players} players, {episode} paid by {reward}, {figure}"
            deals = tallies[figure]
            for size in SIZES:
                covered[f"{name}, {size} games"] = coverage(method, deals, -(-size // players), seeds)
            ours, students = (
                np.ptp(resampled(each, deals, 10_000 // players, 20), axis=0).mean()
                for each in (method, student_interval)
            )
            if students > ROUNDING:
                widths[name] = ours / students
    print(f"{len(covered)} cases: median coverage {np.median(list(covered.values())):.1%}; the least are")
    for name in sorted(covered, key=covered.__getitem__)[:5]:
        print(f"  {covered[name]:.1%} {name}")
    print(
        f"width over Student's at 10,000 games: median {np.median(list(widths.values())):.3f}; the most are"
    )
    for name in sorted(widths, key=widths.__getitem__)[-8:]:
        print(f"  {widths[name]:.2f} {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=count, default=1_000, help="runs for each coverage")
    parser.add_argument("--games", type=count, default=10_000, help="in each run that is really played")
    pairings(**vars(parser.parse_args()))

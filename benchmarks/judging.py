"""Measures the control variates and `review`, for docs/evaluation.md and docs/review.md."""

import argparse
import time
from typing import Any

import numpy as np
from pages import publish, table

from scat_agents import load
from scat_agents.commands.arguments import count
from scat_agents.evaluation import evaluate
from scat_agents.evaluation.review.costs import judged
from scat_agents.evaluation.review.games import played_by
from scat_agents.evaluation.review.judge import BUDGET, model_of
from scat_agents.evaluation.review.report import review_report
from scat_agents.evaluation.statistics import interval
from scat_agents.exact import best_response
from scat_env import SMALL_GAMES, Rules

HAND, SMALL = Rules(episode="hand"), SMALL_GAMES["small"]
LADDER = ("random", "greedy", "expert", "champion")
PAIRINGS = (
    ("champion", "expert", "hands", HAND, 20_000),
    ("champion:temperature=1", "expert", "hands", HAND, 2_000),
    ("champion", "expert", "matches", Rules(), 600),
    ("champion", "expert", "hands, 4 players", Rules(num_players=4, episode="hand"), 2_000),
    ("champion", "cautious", "hands", HAND, 2_000),
    ("champion", "greedy", "hands", HAND, 2_000),
    ("random", "greedy", "hands", HAND, 1_000),
)


def _with_margin(mean: float, ci95: Any) -> str:
    return f"{mean:+.4f} ± {np.ptp(ci95) / 2:.4f}"


def gains(scale: int) -> None:
    rows = []
    for name, against, played, rules, games in PAIRINGS:
        agent, rival, results, seconds = load(name), load(against), [], []
        for reduce_variance in (False, True):
            evaluate(agent, rival, rules, games=2, reduce_variance=reduce_variance)  # compiles
            start = time.process_time()
            results.append(
                evaluate(agent, rival, rules, games=games * scale, reduce_variance=reduce_variance)
            )
            seconds.append(time.process_time() - start)
        gain, slower = results[0].returns.var() / results[1].returns.var(), seconds[1] / seconds[0]
        figures = [_with_margin(result.mean_reward, result.ci95) for result in results]
        played = f"{results[0].games:,} {played}"
        rows.append([f"`{name}`", f"`{against}`", played, *figures, f"{gain:.1f}", f"{gain / slower:.2g}"])
    header = ["agent", "against", "games", "plain", "reduced", "gain a game", "gain a CPU second"]
    publish("evaluation.md", "gains", table(header, rows))


def coverage(scale: int) -> None:
    """A best response's value is known exactly."""
    rows, runs = [], 100 * scale
    for rival in ("expert", "nash"):
        response = best_response(rival, SMALL)
        results = [
            evaluate(response, rival, SMALL, games=400, seed=seed, reduce_variance=True)
            for seed in range(runs)
        ]
        means = np.array([result.mean_reward for result in results])
        lows, highs = np.array([result.ci95 for result in results]).T
        held = ((lows <= response.value) & (response.value <= highs)).sum()
        found = _with_margin(means.mean(), interval(means))
        rows.append([f"`{rival}`", f"{response.value:+.4f}", found, f"{held:,} of {runs:,}"])
    header = ["best response to", "exact value", "mean of the runs", "intervals that held it"]
    publish("evaluation.md", "coverage", table(header, rows))


def _review(name: str, rules: Rules, games: int) -> dict[str, Any]:
    subject = played_by(load(name), model_of([], rules), rules, None, games, BUDGET, seed=0)
    return review_report(subject, judged(subject.games, lambda done, total: None), seed=0)


def _cost(figures: dict[str, Any]) -> str:
    mean = figures["cost_per_hand"]
    return f"{mean:.4f} ± {figures['ci95'][1] - mean:.4f}"


def exact_costs(scale: int) -> None:
    rows, best = [], best_response("nash", SMALL).value
    for name in LADDER:
        played = evaluate(name, "nash", SMALL, games=200_000 * scale, seed=1)
        loss = _with_margin(best - played.mean_reward, played.ci95).lstrip("+")
        rows.append([f"`{name}`", _cost(_review(name, SMALL, 2_000 * scale)), loss])
    header = ["agent", f"cost a hand, from {2_000 * scale:,} hands", f"loss, from {200_000 * scale:,} others"]
    publish("review.md", "exact", table(header, rows))


def ranking(scale: int) -> None:
    reports = {name: _review(name, HAND, 40 * scale) for name in LADDER}
    rows = [[f"`{name}`", _cost(each), _cost(each["behind_champion"])] for name, each in reports.items()]
    header = ["agent", f"cost a hand, from {40 * scale:,} hands", "against `champion`'s moves"]
    publish("review.md", "ranking", table(header, rows))


PARTS = {part.__name__: part for part in (gains, coverage, exact_costs, ranking)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=count, default=1, help="times as many games or runs")
    arguments = parser.parse_args()
    for name in arguments.only:
        PARTS[name](arguments.scale)

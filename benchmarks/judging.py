"""Measures the control variates and `review`, for docs/evaluation.md."""

import argparse
import time
from typing import Any

import numpy as np
from pages import publish, table

from scat_agents import load
from scat_agents.commands.arguments import count
from scat_agents.evaluation import evaluate
from scat_agents.evaluation.players import load_players
from scat_agents.evaluation.review.costs import KINDS, Review, cost_per_hand
from scat_agents.evaluation.review.games import HANDS, Settings, played_by
from scat_agents.evaluation.review.judge import model_of
from scat_agents.exact import best_response
from scat_env import SMALL_GAMES, Rules

HAND, SMALL = Rules(episode="hand"), SMALL_GAMES["small"]
TINY = SMALL_GAMES["tiny"]
REVIEWS = (  # agent, game, its name, hands
    ("expert", TINY, "`tiny`", 20_000),
    ("greedy", SMALL, "`small`", 20_000),
    ("expert", SMALL, "`small`", 20_000),
    ("nash", SMALL, "`small`", 20_000),
    ("expert", HAND, "standard, `--budget 100`", 600),
)
RUNS = 2_000
PAIRINGS = (
    ("champion", "expert", "hands", HAND, 20_000),
    ("champion", "expert", "hands, 4 players", Rules(num_players=4, episode="hand"), 2_000),
    ("champion", "greedy", "hands", HAND, 2_000),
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
    """Of the reduced interval, where a best response's value is known exactly."""
    runs = 200 * scale
    for rival in ("expert", "nash"):
        response = best_response(rival, SMALL)
        results = [
            evaluate(response, rival, SMALL, games=400, seed=seed, reduce_variance=True)
            for seed in range(runs)
        ]
        lows, highs = np.array([result.ci95 for result in results]).T
        held = ((lows <= response.value) & (response.value <= highs)).sum()
        mean = np.mean([result.mean_reward for result in results])
        print(f"against {rival}: exact {response.value:+.4f}, mean {mean:+.4f}; held by {held} of {runs}")


def review(scale: int) -> None:
    """Draws reviews of the default size from the deals of a long one, whose figures stand for the truth."""
    rows, rng = [], np.random.default_rng(0)
    for name, rules, title, hands in REVIEWS:
        player, rival = load_players([name, model_of([], rules)])
        long = Review(played_by(player, rival, rules, Settings(hands * scale, budget=100)))
        long.judge()
        costs = np.zeros((len(KINDS) + 2, hands * scale // 2))  # by row of the summary, and by deal
        for decision in long.finished()[1]:
            deal = (decision.game.number - 1) // 2
            costs[[KINDS.index(decision.kind), -2], deal] += decision.cost
            costs[-1, deal] += decision.behind_adviser
        shares = []
        for row, least in zip(costs, [0] * (len(costs) - 1) + [-4], strict=True):
            runs = rng.choice(row, (RUNS, HANDS // 2))
            lows, highs = np.array([cost_per_hand(run, [2] * len(run), (least, 4))[1] for run in runs]).T
            shares.append(f"{np.mean((lows <= row.mean() / 2) & (row.mean() / 2 <= highs)):.1%}")
        shares[-1] = shares[-1] if costs[-1].any() else "-"
        rows.append([f"`{name}`", title, f"{hands * scale:,}", f"{costs[-2].mean() / 2:.4f}", *shares])
        print(rows[-1], flush=True)
    header = [
        "agent",
        "game",
        "hands",
        "cost a hand",
        "knock",
        "take or draw",
        "discard",
        "all",
        "against `grandmaster`",
    ]
    publish("evaluation.md", "coverage", table(header, rows))


PARTS = {part.__name__: part for part in (gains, coverage, review)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=count, default=1, help="times as many games or runs")
    arguments = parser.parse_args()
    for name in arguments.only:
        PARTS[name](arguments.scale)

"""Measures the agents in the box, and writes the figures into docs/opponents.md and docs/champion.md."""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from pages import publish, run_parts, table, with_margin

from scat_agents.evaluation import Result, evaluate
from scat_agents.evaluation.statistics import interval
from scat_agents.search import SearchAgent
from scat_agents.search.tables import tables_with
from scat_agents.utils.seeds import first_stream
from scat_env import Game, Rules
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
    for name, episode, games, figure in (
        ("hands", "hand", 10**6, _lives),
        ("matches", "match", 10**5, _wins),
    ):
        rows = [
            [
                f"`{agent}` against `{rival}`",
                *(figure(_play(agent, rival, size, episode, games)) for size in sizes),
            ]
            for agent, rival in RUNGS
        ]
        publish("opponents.md", name, table(header, rows))


def heads_up() -> None:
    rows = []
    for rival in SCRIPTED:
        effort = 5 if rival == "expert" else 1
        hands = _play("champion", rival, 2, "hand", 100_000 * effort)
        matches = _play("champion", rival, 2, "match", 10_000 * effort)
        rows.append([f"`{rival}`", f"{hands.games:,}", _lives(hands), f"{matches.games:,}", _wins(matches)])
    publish("champion.md", "heads-up", table(["against", "hands", "lives a hand", "matches", "won"], rows))


def tables() -> None:
    rows = []
    for rival, games in (("expert", 18_000), ("greedy", 3_600)):
        for players in (3, 4, 6, 9):
            result = _play("champion", rival, players, "match", games)
            share = f"{result.win_rate * players:.2f}"
            rows.append([f"`{rival}`", str(players), f"{result.games:,}", _wins(result), share])
    publish("champion.md", "tables", table(["rivals", "players", "matches", "won", "times its share"], rows))


def search(deals: int = 500, futures: int = 200) -> None:
    """Sums what each of its departures from the champion is worth, given the cards really held.

    That has the same mean as its winnings from the champion, with less of the luck.
    """
    searcher, rng = SearchAgent(), np.random.default_rng(SEED)
    gains, moves, departures = np.zeros((deals, 2)), 0, 0
    for deal, seat in np.ndindex(gains.shape):
        game = Game(Rules(episode="hand"), first_stream("evaluation", SEED) + deal)
        while game.to_move is not None:
            view = game.view(game.to_move)
            usual = searcher.prior.act(view)
            action = searcher.act(view) if view.seat == seat else usual
            if action != usual:
                held = np.tile([sum(1 << card for card in cards) for cards in game.cards], (futures, 1))
                returns = searcher._roll_out(view, np.array([action, usual]), *tables_with(view, held, rng))
                gains[deal, seat] += (returns[0] - returns[1]).mean()
            moves, departures = moves + (view.seat == seat), departures + (action != usual)
            game.step(action)
    gain = with_margin(gains.mean(), interval(gains.mean(axis=1)))
    row = [f"{gains.size:,}", f"{departures / moves:.1%}", gain]
    publish("champion.md", "search", table(["hands", "moves changed", "lives a hand gained"], [row]))


if __name__ == "__main__":
    run_parts(__doc__, ladder, heads_up, tables, search)

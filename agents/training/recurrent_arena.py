"""Evaluates a recurrent agent in batches. The arena asks an agent with state for one move at a time."""

import numpy as np

from scat_env import Rules, ViewBatch
from scat_env.engine.state import Array
from scat_env.seating import PythonSeats, Seating, agent_name
from scat_env.tables import Tables

from ..evaluation import Result
from ..evaluation.arena import _TABLES, _tallies
from ..evaluation.results import interval
from ..networks.agent import RecurrentAgent
from ..seeds import first_stream


class _RecurrentSeats(PythonSeats):
    def choose(self, rows: Array, views: ViewBatch) -> Array:
        seats = zip(rows.tolist(), views._records["seat"].tolist(), strict=True)
        return self.agent.act_together([self._copy_for(row, seat) for row, seat in seats], views)


def evaluate_recurrent(
    agent: RecurrentAgent, rival: object, rules: Rules, games: int, seed: int, purpose: str
) -> Result:
    """The games and the figures of `evaluate`."""
    players = rules.num_players
    deals, batch, parts = -(-games // players), _TABLES // players, []
    for first in range(0, deals, batch):
        count = min(batch, deals - first)
        plan = np.tile(1 - np.eye(players, dtype=int), (count, 1))
        tables = Tables(rules, count * players, Seating([agent, rival], plan))
        tables._python_seats[0] = _RecurrentSeats(agent)
        streams = np.uint64(first_stream(purpose, seed) + first) + np.arange(count, dtype=np.uint64)
        tables.use_streams(streams.repeat(players))
        tables.reset()
        parts.append(_tallies(tables.state.reshape(count, players), rules))
    tallies = {name: np.concatenate([part[name] for part in parts]).mean(axis=1) for name in parts[0]}
    hands, knocks = tallies["hands"].sum(), tallies["knocks"].sum()
    return Result(
        agent=agent.name,
        against=agent_name(rival),
        games=deals * players,
        deals=deals,
        mean_reward=float(tallies["reward"].mean()),
        ci95=interval(tallies["reward"]),
        win_rate=float(tallies["won"].mean()),
        win_rate_ci95=interval(tallies["won"]),
        knock_rate=float(knocks / hands),
        knock_success=float(tallies["safe_knocks"].sum() / knocks) if knocks else None,
        thirty_one_rate=float(tallies["thirty_ones"].sum() / hands),
        seed=seed,
        rules=rules,
    )

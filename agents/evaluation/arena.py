"""Duplicate play: every deal is played once with the agent in each seat."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scat_env import Rules
from scat_env.engine.state import Array
from scat_env.seating import Seating, compiled_policies
from scat_env.tables import Tables

TALLIES = ("reward", "won", "hands", "knocks", "safe_knocks", "thirty_ones")
# Compiled agents want few calls; networks want their batches to stay in the cache.
_COMPILED_TABLES = 16_384
_PYTHON_TABLES = 4_096


def play_duplicate(
    lineup: Sequence[Any], rules: Rules, deals: int, first_stream: int, threads: int = 1
) -> dict[str, Array]:
    """For each deal, the TALLIES of `lineup[0]`, averaged over the seats. The rest sit clockwise from it."""
    players = rules.num_players
    agents = list({id(agent): agent for agent in lineup}.values())
    order = [[id(agent) for agent in agents].index(id(agent)) for agent in lineup]
    rotations = np.array([np.roll(order, seat) for seat in range(players)])
    compiled = compiled_policies(agents)["address"].all()
    batch = (_COMPILED_TABLES if compiled else _PYTHON_TABLES) // players
    totals = {name: np.empty(deals) for name in TALLIES}
    tables = None
    for first in range(0, deals, batch):
        count = min(batch, deals - first)
        # Python agents get fresh copies, so that none carries one deal over to another.
        if tables is None or not compiled or tables.count != count * players:
            seating = Seating(agents, np.tile(rotations, (count, 1)))
            tables = Tables(rules, count * players, seating, threads=threads)
        streams = np.uint64(first_stream + first) + np.arange(count, dtype=np.uint64)
        tables.use_streams(streams.repeat(players))
        tables.reset()
        for name, by_game in _tallies(tables.state.reshape(count, players), rules).items():
            totals[name][first : first + count] = by_game.mean(axis=1)
    return totals


def _tallies(games: Array, rules: Rules) -> dict[str, Array]:
    """`games[deal, seat]` is the finished game in which the agent had that seat."""

    def own(by_seat: Array) -> Array:
        return by_seat.diagonal(axis1=1, axis2=2)

    seats, public = games["seats"], games["public"]
    reward = own(seats["unpaid"])
    last_in = public["in_game"] == 1 << np.arange(rules.num_players)
    return {
        "reward": reward,
        "won": last_in if rules.episode == "match" else reward > 0,
        "hands": own(public["seats"]["hands_played"]),
        **{name: own(seats[name]) for name in ("knocks", "safe_knocks", "thirty_ones")},
    }

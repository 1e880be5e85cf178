"""Duplicate play: every deal is played once with the agent in each seat."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from scat_env import Rules
from scat_env.arrays import Array
from scat_env.checks import whole_number
from scat_env.contracts import Method, Promise, abilities, all_promise
from scat_env.records import Record
from scat_env.runtime.population import members_of
from scat_env.runtime.seating import Seating
from scat_env.runtime.tables import Tables
from scat_env.runtime.threads import map_over

from .aivat import LUCK, LuckMeter
from .recording import taped_records

TALLIES = ("reward", "won", "hands", "knocks", "safe_knocks", "thirty_ones")
_TABLES = 4_096  # played together: enough to fill a network's batches, and few enough to stay in the cache
_FEW_TABLES = 64  # where each holds its own copy of an agent, which may be large
_MOST_HANDS = 2**21  # of series that are played together, as the reward of each is kept


class Recorder(Protocol):
    def add(self, records: Iterable[Record]) -> None: ...


def play_duplicate(
    lineup: Sequence[Any],
    rules: Rules,
    deals: int,
    first_stream: int,
    threads: int = 1,
    record: Recorder | None = None,
    with_luck: bool = False,
    each_hand: bool = False,
) -> dict[str, Array]:
    """For each deal, the TALLIES of `lineup[0]`, averaged over the seats. The rest sit clockwise from it.

    `with_luck` adds the LUCK that it had. For a series, `"by_hand"` is its mean reward by hand number, and
    `each_hand` adds those rewards as `[deal, hand]`.
    """
    players = rules.num_players
    agents = list({id(agent): agent for agent in lineup}.values())
    order = [[id(agent) for agent in agents].index(id(agent)) for agent in lineup]
    rotations = np.array([np.roll(order, seat) for seat in range(players)])
    members = members_of(*agents)
    copied = any(abilities(agent).moves_by is Method.PLAIN for agent in members)
    batch = min(_FEW_TABLES if copied else _TABLES, _MOST_HANDS // (rules.hands or 1)) // players
    by_hand: dict[int, Array] = {}  # for each batch, by its first deal
    totals = {name: np.empty(deals) for name in (*TALLIES, *(LUCK if with_luck else ()))}
    if each_hand:
        totals["each_hand"] = np.empty((deals, rules.hands or 0))

    def play(first: int) -> None:
        count = min(batch, deals - first)
        # New tables, so that no Python agent carries one deal over to another.
        meter = LuckMeter(agents) if with_luck else None
        seating = Seating(meter.agents if meter else agents, np.tile(rotations, (count, 1)))
        tables = Tables(rules, count * players, seating, taped=with_luck or record is not None)
        if meter:
            meter.watch(tables)
        streams = np.uint64(first_stream + first) + np.arange(count, dtype=np.uint64)
        tables.use_streams(streams.repeat(players))
        tables.reset()
        if record is not None:
            record.add(taped_records(tables))
        tallies = _tallies(tables.state.reshape(count, players), rules)
        if rules.hands:
            rewards = tables.rewards_by_hand(np.tile(np.arange(players), count))
            by_hand[first] = rewards.sum(axis=0)
            if each_hand:
                tallies["each_hand"] = rewards.reshape(count, players, -1)
        if meter:
            luck = meter.measure(np.tile(np.arange(players), count))
            tallies.update(zip(LUCK, luck.T.reshape(-1, count, players), strict=True))
        for name, by_game in tallies.items():
            totals[name][first : first + count] = by_game.mean(axis=1)

    threads = whole_number("threads", threads, 1)
    map_over(
        threads if all_promise(Promise.THREAD_SAFE, *members) and record is None else 1,
        play,
        range(0, deals, batch),
    )
    if by_hand:
        totals["by_hand"] = np.sum([by_hand[first] for first in sorted(by_hand)], axis=0) / (deals * players)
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

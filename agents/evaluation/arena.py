"""Duplicate play: every deal is played once with the agent in each seat."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from scat_env import Population, Rules
from scat_env.arrays import Array
from scat_env.checks import whole_number
from scat_env.contracts import Method, Promise, abilities, all_promise
from scat_env.records import Record
from scat_env.records.record import record_of
from scat_env.runtime.population import members_of
from scat_env.runtime.seating import Seating
from scat_env.runtime.tables import Tables
from scat_env.runtime.threads import map_over

from ..base import for_measuring
from .aivat import LUCK, LuckMeter
from .players import Player, as_players

TALLIES = ("reward", "won", "hands", "knocks", "safe_knocks", "thirty_ones")
_TABLES = 4_096  # played together: enough to fill a network's batches, and few enough to stay in the cache
_FEW_TABLES = 64  # where each holds its own copy of an agent, which may be large
_MOST_HANDS = 2**21  # of series that are played together, as the reward of each is kept
_FIRST_DEALS = 16  # an agent in Python may be slow, so its batches start small, and a stop keeps some


class Duplicate:
    """The games of `lineup[0]` on up to `deals` deals. The rest of the lineup sit clockwise from it.

    Args:
        lineup: A loaded agent, a population or a `Player` for each seat.
        rules: The game.
        deals: The most that will be played.
        first_stream: Fixes the first deal; the others follow it.
        threads: How many share the batches. They change no result.
        record: Is given the records of each batch, in order.
        with_luck: Also tally the LUCK of the first agent.
        each_hand: Also tally each hand's reward in a series, as `[deal, hand]`.
    """

    def __init__(
        self,
        lineup: Sequence[object],
        rules: Rules,
        deals: int,
        first_stream: int,
        threads: int = 1,
        record: Callable[[Iterator[Record]], object] | None = None,
        with_luck: bool = False,
        each_hand: bool = False,
    ) -> None:
        seated = list(map(Player.of, lineup))
        distinct = {id(player.agent): player for player in seated}
        order = [list(distinct).index(id(player.agent)) for player in seated]
        self._rules, self._deals, self._stream, self._record = rules, deals, first_stream, record
        self._players = [replace(player, agent=for_measuring(player.agent)) for player in distinct.values()]
        self._rotations = np.array([np.roll(order, seat) for seat in range(rules.num_players)])
        members = members_of(*(player.agent for player in self._players))
        copied = any(abilities(agent).moves_by is Method.PLAIN for agent in members)
        tables = min(_FEW_TABLES if copied else _TABLES, _MOST_HANDS // (rules.hands or 1))
        self._batch = tables // rules.num_players
        self._first_batch = self._batch if all(abilities(each).compiled for each in members) else _FIRST_DEALS
        threads = whole_number("threads", threads, 1)
        self._threads = threads if all_promise(Promise.THREAD_SAFE, *members) and record is None else 1
        self._with_luck = with_luck
        self._totals = {name: np.empty(deals) for name in (*TALLIES, *(LUCK if with_luck else ()))}
        if each_hand:
            self._totals["each_hand"] = np.empty((deals, rules.hands or 0))
        # Both by a finished batch's first deal.
        self._ends: dict[int, int] = {}
        self._by_hand: dict[int, Array] = {}
        self._finished = 0

    @property
    def finished(self) -> int:
        """How many deals have been played, counting from the first with no gap."""
        while self._finished in self._ends:
            self._finished = self._ends[self._finished]
        return self._finished

    def play(self, deals: int | None = None) -> dict[str, Array]:
        """Finish so many deals, or all, and return the `tallies`. A stop keeps the finished batches."""
        first, stop, batches = self.finished, self._deals if deals is None else deals, []
        while first < stop:
            batches.append(range(first, min(stop, first + min(self._batch, self._first_batch + 2 * first))))
            first = batches[-1].stop
        map_over(self._threads, self._play_batch, batches)
        return self.tallies()

    def tallies(self) -> dict[str, Array]:
        """For each finished deal, the TALLIES averaged over the seats.

        For a series, `"by_hand"` is the mean reward by hand number.
        """
        deals = self.finished
        tallies = {name: values[:deals] for name, values in self._totals.items()}
        if sums := [self._by_hand[first] for first in sorted(self._by_hand) if first < deals]:
            tallies["by_hand"] = np.sum(sums, axis=0) / (deals * self._rules.num_players)
        return tallies

    def _play_batch(self, deals: range) -> None:
        rules, count, players = self._rules, len(deals), self._rules.num_players
        agents = [player.agent for player in self._players]
        meter = LuckMeter(agents) if self._with_luck else None
        agents = meter.agents if meter else agents
        # New tables, so that no Python agent carries one deal over to another.
        seating = Seating(agents, np.tile(self._rotations, (count, 1)))
        tables = Tables(rules, count * players, seating, taped=bool(meter or self._record))
        if meter:
            meter.watch(tables)
        streams = np.uint64(self._stream + deals.start) + np.arange(count, dtype=np.uint64)
        tables.use_streams(streams.repeat(players))
        tables.reset()
        tallies = _tallies(tables.state.reshape(count, players), rules)
        seats = np.tile(np.arange(players), count)
        if rules.hands:
            rewards = tables.rewards_by_hand(seats)
            self._by_hand[deals.start] = rewards.sum(axis=0)
            tallies["each_hand"] = rewards.reshape(count, players, -1)
        if meter:
            tallies.update(zip(LUCK, meter.measure(seats).T.reshape(-1, count, players), strict=True))
        for name, totals in self._totals.items():
            totals[deals.start : deals.stop] = tallies[name].mean(axis=1)
        self._ends[deals.start] = deals.stop
        if self._record:  # last, so that a full disk costs no figure
            self._record(_records(tables, agents, self._players))


def _records(tables: Tables, agents: Sequence[object], players: Sequence[Player]) -> Iterator[Record]:
    """One for each table. A population's members are told apart too, from each other and from the players."""
    known = dict(zip(map(id, agents), players, strict=True))
    single = [agent for agent in agents if not isinstance(agent, Population)]
    named = as_players([*single, *tables.agents], known)
    games = zip(tables.state["stream"].tolist(), tables.tapes, tables.seated().tolist(), strict=True)
    for seed, tape, places in games:
        seated = [named[id(tables.agents[place])] for place in places]
        record = record_of(tables.rules, seed, tape, [player.name for player in seated])
        yield replace(record, origins=tuple(player.origin for player in seated))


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

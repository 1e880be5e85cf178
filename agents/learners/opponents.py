"""The learner's rivals: itself, a pool of its past selves, and fixed agents."""

from typing import Any, cast

import numpy as np

from scat_env import Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.contracts import BatchedAgent, Method, Promise, abilities
from scat_env.runtime.seating import Seating, agent_name, check_can_play
from scat_env.surface import CALLER

from ..registry import load
from .contract import AnyAgent, Learner
from .settings import POOL, SELF, LearnerConfig

STAND_IN = "random"  # for a learner that has no agent yet: an untrained network plays much like it


class StandIn:
    """Holds the seats of `self` or `pool`, for an agent that changes as training goes on."""

    def __init__(self, name: str, rivals: "Rivals") -> None:
        self.name, self._rivals = name, rivals
        self.playing: BatchedAgent | None = None

    @property
    def promises(self) -> Promise:
        return Promise.NOTHING if self.playing is None else abilities(self.playing).promises

    def act_batch(self, views: ViewBatch) -> Array:
        if self.playing is None:
            self.playing = self._rivals.present_self()
        if self.playing is None:
            self._rivals.met_stand_in = True
            return self._rivals.stand_in.act_batch(views)
        self._rivals.met_itself = True
        return self.playing.act_batch(views)


class Rivals:
    """Seats the config's opponents, and keeps the pool."""

    def __init__(self, config: LearnerConfig, rng: np.random.Generator) -> None:
        self.learner: Learner | None = None  # set once it has been made
        self.shares, self._pool_size, self._rng = config.opponents, config.pool.size, rng
        self._changing = {name: StandIn(name, self) for name in self.shares if name in (SELF, POOL)}
        self.agents: dict[str, AnyAgent] = {
            name: self._changing[name] if name in self._changing else load(name) for name in self.shares
        }
        for agent in self.agents.values():
            check_can_play(agent, config.all_rules[0])
        self.stand_in = cast(BatchedAgent, load(STAND_IN))
        self.met_stand_in = self.met_itself = False
        self.seated: set[str] = set()  # those that were given a table
        self.snapshots: list[bytes] = []
        self._thawed: dict[bytes, BatchedAgent] = {}

    def seating(self, rules: Rules, count: int, all_seats: bool = False) -> Seating:
        """Each opponent gets its share of the tables, at least one, and there fills all seats but the first.

        With `all_seats`, the caller also plays the seats of `self`.
        """
        shares = np.array(list(self.shares.values()))
        spare = count - len(shares)
        if spare < 0:
            raise ValueError(f"{len(shares)} opponents need at least as many tables, not {count}")
        counts = 1 + np.diff(np.round(spare * shares.cumsum() / shares.sum()).astype(int), prepend=0)
        names = [name for name in self.shares if name != SELF or not all_seats]
        rivals = [names.index(name) if name in names else CALLER for name in self.shares]
        plan = np.repeat(rivals, counts)[:, None].repeat(rules.num_players, axis=1)
        plan[:, 0] = CALLER
        self.seated.update(self.shares)
        return Seating([self.agents[name] for name in names], plan)

    def present_self(self) -> BatchedAgent | None:
        """The learner's own agent as a rival, or None while it has none."""
        agent = self.learner.rival() if self.learner else None
        if agent is not None and abilities(agent).moves_by is not Method.BATCHED:
            raise ValueError(
                f"{SELF} and {POOL} need an agent with act_batch, and {agent_name(agent)} has none"
            )
        return cast(BatchedAgent | None, agent)

    def add_to_pool(self, snapshot: bytes) -> None:
        """Add what the learner's `from_snapshot` makes an agent of. A full pool drops its oldest member."""
        self.snapshots = [*self.snapshots, snapshot][-self._pool_size :]
        self._thawed = {kept: agent for kept, agent in self._thawed.items() if kept in self.snapshots}

    def refresh(self, snapshot_due: bool) -> None:
        """Between updates: `self` becomes the present agent, and `pool` a member that is drawn afresh."""
        assert self.learner is not None
        if SELF in self._changing:
            self._changing[SELF].playing = None
        if POOL not in self._changing:
            return
        if (snapshot_due or not self.snapshots) and self.present_self() is not None:
            self.add_to_pool(self.learner.snapshot())
        if self.snapshots:
            drawn = self.snapshots[self._rng.integers(len(self.snapshots))]
            if drawn not in self._thawed:
                self._thawed[drawn] = self.learner.from_snapshot(drawn)
            self._changing[POOL].playing = self._thawed[drawn]

    def __deepcopy__(self, memo: dict[int, Any]) -> "Rivals":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """An agent that holds an env is saved without the learner and the pool."""
        return {"learner": None}

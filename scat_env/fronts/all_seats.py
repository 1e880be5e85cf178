"""A batched front for self-play in any framework: the caller plays every seat."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..buffers import Outcomes
from ..checks import flag
from ..engine.state import Array
from ..rules import rules_from
from ..seating import Seating
from ..tables import Tables
from .spaces import action_space, unit_box


class Turns(NamedTuple):
    """For each table, the decision that is now due, and what came of the last one."""

    seats: Array  # whose turn it is
    observations: Array  # that seat's
    masks: Array
    rewards: Array  # [table, seat]
    terminated: Array  # the last move ended an episode, and the rest shows the next one


class AllSeatsEnv:
    """Many tables that deal again as soon as an episode ends. An illegal action raises ValueError.

    With `copy=False`, each step overwrites the arrays of the last.
    """

    def __init__(
        self, num_envs: int, *, memory: bool = True, copy: bool = True, threads: int = 1, **options: Any
    ) -> None:
        self.rules = rules_from(options, "memory", "copy", "threads")
        self.copy = flag("copy", copy)
        self._tables = Tables(self.rules, num_envs, Seating.all_callers(self.rules), memory, threads, "raise")
        self.num_envs = self._tables.count
        self.single_observation_space = unit_box(self._tables.width)
        self.single_action_space = action_space()
        self._allocate()

    def _allocate(self) -> None:
        self._sights = self._tables.new_sights()
        self._outcomes = Outcomes.empty(self.num_envs, self.rules.num_players)

    def reset(
        self, seed: int | Sequence[int | None] | None = None, options: Mapping[str, Any] | None = None
    ) -> Turns:
        if seed is not None:
            self._tables.seed(seed)
        if self.copy:
            self._allocate()
        self._tables.reset(self._sights, options)
        for array in self._outcomes:
            array.fill(0)
        return self._turns()

    def step(self, actions: Any) -> Turns:
        if not self._tables.started:
            raise RuntimeError("call reset() before step()")
        actions = self._tables.checked(actions)
        if self.copy:
            self._allocate()
        self._tables.step_and_restart(actions, self._sights, self._outcomes)
        return self._turns()

    def _turns(self) -> Turns:
        sights, outcomes = self._sights, self._outcomes
        return Turns(sights.seats, sights.observations, sights.masks, outcomes.rewards, outcomes.ended)

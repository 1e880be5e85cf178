"""A batched env for self-play in any framework: the caller plays every seat."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..observation import Memory
from ..runtime.buffers import Feedback, Snapshot, handed_out
from .base import TablesEnv


class _FiveArrays(NamedTuple):
    seats: Array  # whose turn it is
    observations: Array  # that seat's
    masks: Array
    rewards: Array  # [table, seat]
    terminated: Array  # the last move ended an episode, and the rest shows the next one


class Turns(_FiveArrays):
    """For each table, the decision that is now due, and what came of the last one.

    It unpacks into the five arrays above. `hand_ended` and `in_game` go by name only.
    """

    hand_ended: Array  # the last move ended a hand
    _seats_in: Array

    @functools.cached_property
    def in_game(self) -> Array:
        """[table, seat]: who is still in at the decision that is now due."""
        return (self._seats_in[:, None] >> np.arange(self.rewards.shape[1]) & 1).astype(bool)

    def _replace(self, **arrays: Any) -> "Turns":
        changed = super()._replace(**arrays)
        vars(changed).update(vars(self))
        return changed


class AllSeatsEnv(TablesEnv):
    """Many tables at which the caller plays every seat. Each deals again as soon as its episode ends.

    Args:
        num_envs: The number of tables.
        encoding: `"cards"` as in the `-v0` ids, or `"sorted"` as in `-v1`.
        memory: What the observation remembers: False, True, `"recall"` or `"last-hand"`. None means the last
            of these for a series, and otherwise True.
        compact: Give observations as bytes, for `expand_observations`.
        copy: If False, each step overwrites the arrays of the last.
        threads: How many threads share the tables. They change no game.
        **options: The fields of `Rules`, and `rules`: a `Rules` or a small game's name.
    """

    _reset_needed = RuntimeError

    def __init__(
        self,
        num_envs: int,
        *,
        encoding: str = "cards",
        memory: Memory | None = None,
        compact: bool = False,
        copy: bool = True,
        threads: int = 1,
        **options: Any,
    ) -> None:
        self._set_up(
            num_envs, options, encoding=encoding, memory=memory, compact=compact, copy=copy, threads=threads
        )
        vars(self)["num_envs"] = self._tables.count
        self.single_observation_space, self.single_action_space = self._spaces
        self._allocate()

    def _allocate(self) -> None:
        self._observed = self._tables.new_observed()
        self._feedback = Feedback.empty(self.num_envs, self.rules.num_players)

    def reset(
        self, seed: int | Sequence[int | None] | None = None, options: Mapping[str, Any] | None = None
    ) -> Turns:
        """Deal at every table, and return the first decisions, as `step` does.

        Table i gets `seed + i`. `options` may set the first hand's `deck`, `dealer` and `lives`.
        """
        if seed is not None:
            self._tables.seed(seed)
        if self.copy:
            self._allocate()
        self._tables.reset(self._observed, options)
        return self._first_turns()

    def step(self, actions: Any) -> Turns:
        """Play one move at each table.

        Args:
            actions: For each table, the action of the seat to move. An illegal one raises ValueError.

        Returns:
            For each table, the `seats` now to move with their `observations` and `masks`, the `rewards`
                by seat, and whether the episode `terminated`. `hand_ended` and `in_game` go by name only.
        """
        actions = self._started("step").checked(actions)
        if self.copy:
            self._allocate()
        self._tables.step_and_restart(actions, self._observed, self._feedback)
        return self._turns()

    def snapshot(self, rows: Any = None) -> Snapshot:
        """Copy tables, so that `restore` can go back to them any number of times.

        Args:
            rows: The tables' numbers, in any order and with any repeats, or a mask. None means all.

        Returns:
            A snapshot of as many tables. It can be pickled, and restored in any env with the same rules.
        """
        return self._started("snapshot").snapshot(rows)

    def restore(self, snapshot: Snapshot, rows: Any = None, seed: int | None = None) -> Turns:
        """Put a snapshot's tables in place of some or all of this env's.

        Args:
            snapshot: What `snapshot` returned.
            rows: A different row for each of its tables, or a mask. None means all.
            seed: Gives each of those rows new chance of its own, for the draws and deals to come; the
                cards held stay. With None, each plays on exactly as the table that it copies.

        Returns:
            The decisions now due at all the tables, with no rewards and no endings.

        Raises:
            ValueError: For a snapshot of another game or size, or a row out of range. Nothing changes.
        """
        observed = self._tables.new_observed() if self.copy else self._observed
        self._tables.restore(snapshot, observed, rows, seed)
        self._observed = observed
        return self._first_turns()

    def _first_turns(self) -> Turns:
        if self.copy:
            self._feedback = Feedback.empty(self.num_envs, self.rules.num_players)
        for array in self._feedback:
            array.fill(0)
        return self._turns()

    def _turns(self) -> Turns:
        observed, feedback = self._observed, self._feedback
        if not self.copy:
            observed, feedback = handed_out(observed), handed_out(feedback)
        turns = Turns(observed.seats, observed.observations, observed.masks, feedback.rewards, feedback.ended)
        turns.hand_ended, turns._seats_in = feedback.hand_ended, observed.in_game
        return turns

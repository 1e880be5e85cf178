"""How each kind of agent that is not compiled is asked for its moves."""

import copy
import hashlib
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..arrays import Array
from ..cards import parse_action
from ..contracts import SEAT_COPY, Method, Resettable, abilities
from .seating import AGENT_FAULTS, AgentError, SeatFault, agent_name
from .view import ViewBatch


class PythonSeats(ABC):
    """All the seats of one agent. What it does wrong is raised as a SeatFault."""

    needs_reset = False

    def __init__(self, agent: Any) -> None:
        self.agent = agent

    @abstractmethod
    def choose(self, rows: Array, views: ViewBatch) -> Array:
        """An action for the seat to move at each of these tables."""

    def reset(self, row: int, seat: int, episode_key: int) -> None:
        # Hashed, as a generator shows its seed, and every card follows from the key.
        seed = hashlib.blake2b(f"{episode_key} {seat}".encode(), digest_size=16).digest()
        self._begin(row, seat, np.random.default_rng(int.from_bytes(seed)))

    def _begin(self, row: int, seat: int, rng: np.random.Generator) -> None:
        raise NotImplementedError("only seats that need a reset are given one")

    def _as_actions(self, answer: Any, rows: Array) -> Array:
        actions = np.asarray(answer)
        if actions.shape != (len(rows),) or actions.dtype.kind not in "iu":
            what = f"gave {actions.dtype}{actions.shape} in place of {len(rows)} whole numbers"
            raise SeatFault(self.agent, rows[0], what)
        return actions.astype(np.int64)

    def _batch_fault(self, error: BaseException, rows: Array, views: ViewBatch) -> SeatFault:
        what = f"raised {error!r} at a batch of {len(views)} views that begins with {views[0]}"
        return SeatFault(self.agent, rows[0], what)


class PlainSeats(PythonSeats):
    """A plain agent may keep state in itself, so each table and seat gets a copy of its own."""

    def __init__(self, agent: Any, recopied: bool = False) -> None:
        """With `recopied`, so does each episode."""
        super().__init__(agent)
        self._resettable, self._recopied = isinstance(agent, Resettable), recopied
        self.needs_reset = self._resettable or recopied
        self._copies: dict[tuple[int, int], Any] = {}

    def _copy_for(self, row: int, seat: int) -> Any:
        if (row, seat) not in self._copies:
            try:
                self._copies[row, seat] = copy.deepcopy(self.agent, {SEAT_COPY: True})
            except Exception as error:
                raise AgentError(
                    f"agent {agent_name(self.agent)!r} cannot be copied for each seat ({error}); "
                    "give it a __deepcopy__ method"
                ) from error
        return self._copies[row, seat]

    def reset(self, row: int, seat: int, episode_key: int) -> None:
        if self._recopied:
            self._copies.pop((row, seat), None)
        if self._resettable:
            super().reset(row, seat, episode_key)

    def _begin(self, row: int, seat: int, rng: np.random.Generator) -> None:
        agent = self._copy_for(row, seat)
        try:
            agent.reset(rng)
        except AGENT_FAULTS as error:
            raise SeatFault(self.agent, row, f"raised {error!r} in reset") from error

    def choose(self, rows: Array, views: ViewBatch) -> Array:
        actions = np.empty(len(rows), np.int64)
        for place, view in enumerate(views):
            row = int(rows[place])
            agent = self._copy_for(row, view.seat)
            try:
                action = agent.act(view)
            except AGENT_FAULTS as error:
                raise SeatFault(self.agent, row, f"raised {error!r} at {view}") from error
            try:
                actions[place] = parse_action(action)
            except ValueError as error:
                raise SeatFault(self.agent, row, f"gave no action at {view}: {error}") from None
        return actions


class BatchedSeats(PythonSeats):
    def choose(self, rows: Array, views: ViewBatch) -> Array:
        try:
            answer = np.asarray(self.agent.act_batch(views))
        except AGENT_FAULTS as error:
            self._ask_one_by_one(rows, views)
            raise self._batch_fault(error, rows, views) from error
        return self._as_actions(answer, rows)

    def _ask_one_by_one(self, rows: Array, views: ViewBatch) -> None:
        """Find the table that made a batch fail."""
        for row, view in zip(rows, views, strict=True):
            try:
                self.agent.act_batch(ViewBatch.of([view]))
            except AGENT_FAULTS as error:
                raise SeatFault(self.agent, row, f"raised {error!r} at {view}") from error


class StatefulSeats(PythonSeats):
    needs_reset = True

    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self._states: dict[tuple[int, int], Any] = {}

    def _begin(self, row: int, seat: int, rng: np.random.Generator) -> None:
        try:
            self._states[row, seat] = self.agent.initial_state(rng)
        except AGENT_FAULTS as error:
            raise SeatFault(self.agent, row, f"raised {error!r} in initial_state") from error

    def choose(self, rows: Array, views: ViewBatch) -> Array:
        places = list(zip(rows.tolist(), views.seats.tolist(), strict=True))
        try:
            answer, states = self.agent.act_with_states(views, [self._states[place] for place in places])
            answer, states = np.asarray(answer), list(states)
        except AGENT_FAULTS as error:
            raise self._batch_fault(error, rows, views) from error
        if len(states) != len(places):
            raise SeatFault(self.agent, rows[0], f"gave {len(states)} states for {len(places)} views")
        self._states.update(zip(places, states, strict=True))
        return self._as_actions(answer, rows)


def seats_for(agent: Any, recopied: bool = False) -> PythonSeats:
    """With `recopied`, a plain agent is copied anew for each episode."""
    moves_by = abilities(agent).moves_by
    if moves_by is Method.PLAIN:
        return PlainSeats(agent, recopied)
    return BatchedSeats(agent) if moves_by is Method.BATCHED else StatefulSeats(agent)

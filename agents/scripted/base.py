"""Agents whose choice is a compiled rule."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from scat_env import View, ViewBatch
from scat_env.arrays import Array
from scat_env.surface import CompiledPolicy, RememberingPolicy, logs_of, structs_of

from ..base import Agent


class ScriptedAgent(Agent):
    """Seated at a table, it runs inside the engine's loop."""

    @abstractmethod
    def compiled_policy(self) -> CompiledPolicy:
        """The result of `make_policy` for this agent's rule and parameters."""

    def act_batch(self, views: ViewBatch) -> Array:
        return self.compiled_policy().act(structs_of(views), logs_of(views))


class RememberingAgent(ABC):
    """A compiled agent with notes. Outside the loop they are its state, so it plays the same there."""

    notes = 0
    _state: Array | None = None  # only for `act`

    def initial_state(self, rng: np.random.Generator | None) -> Array:
        return np.zeros(self.notes, np.float32)

    def act_with_states(self, views: ViewBatch, states: list[Array]) -> tuple[Array, Sequence[Array]]:
        notes = np.array(states, np.float32).reshape(len(views), self.notes)
        return self.compiled_policy().act(structs_of(views), logs_of(views), notes), list(notes)

    def reset(self, rng: np.random.Generator) -> None:
        """Call it before each episode that is played through `act`."""
        self._state = None

    def act(self, view: View) -> int:
        if not view.legal_actions:
            raise ValueError(f"seat {view.seat} is not to move, so it has no action to choose")
        state = self.initial_state(None) if self._state is None else self._state
        actions, (self._state,) = self.act_with_states(ViewBatch.of([view]), [state])
        return int(actions[0])

    @abstractmethod
    def compiled_policy(self) -> RememberingPolicy:
        """The result of `make_remembering_policy`, with as many notes as `notes` says."""

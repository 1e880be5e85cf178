"""Agents whose choice is a compiled rule."""

from abc import abstractmethod

import numpy as np

from scat_env import ViewBatch
from scat_env.engine.policies import ask_policy
from scat_env.engine.state import Array

from ..base import Agent


class ScriptedAgent(Agent):
    """Seated at a table, it runs inside the engine's loop."""

    _thread_safe = True

    @abstractmethod
    def _policy(self) -> Array:
        """The result of `make_policy` for this agent's rule and parameters."""

    def act_batch(self, views: ViewBatch) -> Array:
        actions = np.empty(len(views), np.int64)
        ask_policy(self._policy(), views._records, actions)
        return actions

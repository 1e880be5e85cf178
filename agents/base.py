"""What the agents in this package have in common."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from scat_env import View, ViewBatch
from scat_env.arrays import Array
from scat_env.contracts import Promise
from scat_env.surface import batch_of_one, structs_of


class UnknownProbabilities(ValueError):
    """Raised by an agent that cannot say how likely its moves are."""


class Agent(ABC):
    """An agent without state, which decides for many tables at once.

    A user's own agent need not subclass this: any object with `act(view)` will do.
    """

    name = "agent"
    promises = Promise.NOTHING
    _rng: np.random.Generator | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.name = vars(cls).get("name", cls.__name__)

    @abstractmethod
    def act_batch(self, views: ViewBatch) -> Array:
        """Return a legal action for each of the `views`. Sample with `views.chances`, which a seed fixes."""

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        """Return each action's chance for each of the `views`. An agent that samples must override this."""
        probabilities = np.zeros_like(views.masks(), dtype=float)
        probabilities[np.arange(len(views)), self.act_batch(views)] = 1
        return probabilities

    def reset(self, rng: np.random.Generator) -> None:
        """Start an episode, in which `act` draws its chance from `rng`."""
        self._rng = rng

    def act(self, view: View) -> int:
        """Return a legal action for this `view`, whose seat must be the one to move."""
        views = _batch_of_one(view)
        # Shifted by our own generator, so that asking twice samples twice.
        if self._rng is None:
            self._rng = np.random.default_rng(0)
        chances = views.chances
        chances[0] = (chances.item() + self._rng.random()) % 1
        return int(self.act_batch(views)[0])

    def action_probabilities(self, view: View) -> Array:
        """Return the chance of each of the 57 actions for this `view`."""
        return self.action_probabilities_batch(_batch_of_one(view))[0]


def _batch_of_one(view: View) -> ViewBatch:
    views = batch_of_one(view)
    if not structs_of(views)["legal"].item():
        raise ValueError(f"seat {view.seat} is not to move, so it has no action to choose")
    return views


def sample_actions(probabilities: Array, chances: Array) -> Array:
    """For each row, the action at which the running total passes its chance; never one of probability 0."""
    totals = np.cumsum(probabilities, axis=1, dtype=np.float64)
    return (totals <= chances[:, None] * totals[:, -1:]).sum(axis=1)

"""Agents that choose by logits: masking, temperature and sampling, written once and without torch."""

import math
import numbers
import sys
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from scat_env import NUM_ACTIONS, Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.observation import Layout, Memory, layout_for, layout_named
from scat_env.small_games import game_rules
from scat_env.surface import count_bits, kernel, nth_member, structs_of

from .base import Agent, sample_actions


def checked_temperature(value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"temperature must be a number of at least 0, not {value!r}")
    return float(value)


class Tempered:
    """Turns logits into moves. At `temperature` 0 it plays the likeliest legal one, and at 1 as trained."""

    name: str
    _temperature = 0.0

    @property
    def temperature(self) -> float:
        return self._temperature

    @temperature.setter
    def temperature(self, value: Any) -> None:
        self._temperature = checked_temperature(value)

    def _masked(self, logits: Array, views: ViewBatch) -> Array:
        masks = views.masks()
        legal = np.where(masks, logits, -np.inf)
        legal[~masks.any(axis=1), 0] = 0  # a seat that is not to move gets action 0, and is no fault
        if np.isnan(logits).any():
            raise ValueError(f"{self.name} gave NaN logits; its training may have diverged")
        if not np.isfinite(legal.max(axis=1)).all():
            raise ValueError(f"{self.name} gave infinite logits: +inf for a legal action, or -inf for all")
        return legal

    def _probabilities(self, logits: Array, views: ViewBatch) -> Array:
        if self.temperature == 0:
            return np.eye(NUM_ACTIONS)[self._masked(logits, views).argmax(axis=1)]
        shape = len(views), NUM_ACTIONS
        probabilities, logits = np.zeros(shape), np.require(np.broadcast_to(logits, shape), float, ["C", "W"])
        if not _legal_softmax(logits, structs_of(views), self.temperature, probabilities):
            self._masked(logits, views)  # which words the error
        return probabilities

    def _actions(self, logits: Array, views: ViewBatch) -> Array:
        if self.temperature == 0:
            return self._masked(logits, views).argmax(axis=1)
        return sample_actions(self._probabilities(logits, views), views.chances)


@kernel
def _legal_softmax(logits: Array, views: Array, temperature: float, out: Array) -> bool:
    """False if a logit is NaN, or the highest legal one is infinite."""
    for row in range(len(views)):
        legal, highest, total, sound = views[row].legal, -math.inf, 0.0, True
        for action in range(NUM_ACTIONS):
            sound &= logits[row, action] == logits[row, action]
        for slot in range(count_bits(legal)):
            highest = max(highest, logits[row, nth_member(legal, slot)])
        if not sound or (legal and math.isinf(highest)):
            return False
        for slot in range(count_bits(legal)):
            action = nth_member(legal, slot)
            out[row, action] = math.exp((logits[row, action] - highest) / temperature)
            total += out[row, action]
        for slot in range(count_bits(legal)):
            out[row, nth_member(legal, slot)] /= total
        if not legal:
            out[row, 0] = 1
    return True


class LogitsAgent(Tempered, Agent):
    """An agent without state, made from its `logits`."""

    @abstractmethod
    def logits(self, views: ViewBatch) -> Array:
        """A row of 57 logits for each view. They need not be masked."""

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        if self.temperature == 0:  # through `act_batch`, which a subclass may have changed
            return super().action_probabilities_batch(views)
        return self._probabilities(self.logits(views), views)

    def act_batch(self, views: ViewBatch) -> Array:
        if self.temperature == 0:
            return self._actions(self.logits(views), views)
        return sample_actions(self.action_probabilities_batch(views), views.chances)


class PolicyAgent(LogitsAgent):
    """An agent made of any function from observations to logits. It masks the illegal actions, and samples.

    Args:
        function: Given a float32 NumPy array with a row for each table, it returns 57 logits for each row,
            as a NumPy, torch or JAX array. A NaN logit or a wrong shape raises ValueError.
        temperature: Moves are drawn from `softmax(logits / temperature)`, and 0 plays the likeliest.
        name: What tables of results call it.
        memory: The env option that the function was trained with.
        layout: An observation layout or its id, in place of `memory`.
        rules: The game, or its name, to evaluate it on when none is named.
    """

    def __init__(
        self,
        function: Callable[[Array], Any],
        temperature: float = 1.0,
        *,
        name: str | None = None,
        memory: Memory = True,
        layout: Layout | str | None = None,
        rules: Rules | str | None = None,
    ) -> None:
        if not callable(function):
            raise ValueError(f"PolicyAgent needs a function from observations to logits, not {function!r}")
        self.function, self.temperature = function, temperature
        self.layout = layout_for(memory)
        if layout is not None:
            self.layout = layout if isinstance(layout, Layout) else layout_named(layout)
        if name is not None:
            self.name = name
        if rules is not None:
            self.trained_rules = game_rules(rules)

    def logits(self, views: ViewBatch) -> Array:
        answer = self.function(views.encoded(self.layout))
        logits, shape = _as_floats(answer), (len(views), NUM_ACTIONS)
        if logits is None or logits.shape != shape:
            given = f"a {type(answer).__name__}" if logits is None else f"shape {logits.shape}"
            raise ValueError(f"the function of {self.name} must give logits of shape {shape}, not {given}")
        return logits


def _as_floats(answer: Any) -> Array | None:
    """None if the answer is no array of numbers."""
    torch = sys.modules.get("torch")  # whoever made a tensor has imported it
    if torch and isinstance(answer, torch.Tensor):
        return answer.detach().cpu().double().numpy()
    try:
        return None if answer is None else np.asarray(answer, float)
    except (TypeError, ValueError, RuntimeError):
        return None

"""`adaptive`: a network that reads its rival's habits, with `grandmaster` for the games that it never met."""

from dataclasses import replace
from typing import Any

import numpy as np

from scat_env import NUM_ACTIONS, Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.contracts import Promise

from ..base import LogitsAgent
from . import load_named

_SERIES, _MATCH = Rules(episode="series"), Rules()


def adapts_in(rules: Rules) -> bool:
    """Whether `adaptive` reads its rival in this game: heads-up, under the standard rules."""
    return rules == _MATCH or (rules.episode == "series" and replace(rules, hands=_SERIES.hands) == _SERIES)


class AdaptiveAgent(LogitsAgent):
    """It keeps no state: all that it knows of a rival is in the view's public past."""

    name = "adaptive"
    promises = Promise.THREAD_SAFE | Promise.PURE
    trained_rules = _SERIES

    def __init__(self) -> None:
        self.reader, self.generalist = load_named("adaptive"), load_named("grandmaster")
        self.temperature = self.reader.temperature

    @property
    def policy(self) -> Any:
        """The SB3 policy of the network that reads habits."""
        return self.reader.policy

    def logits(self, views: ViewBatch) -> Array:
        return (self.reader if adapts_in(views.rules) else self.generalist).logits(views)

    def logits_with_past(self, past: Array, positions: Array) -> Array:
        """For heads-up observations of `memory=True`, if the last-hand layout had this `past` before each."""
        rows = np.broadcast_to(past, (len(positions), past.shape[-1]))
        observations = np.hstack([rows, positions], dtype=np.float32)
        if network := self.reader.compiled_network():
            return network.judge(observations).logits
        from ..networks.inference import logits_of  # its policy has been taken, and may have been changed

        return logits_of(
            self.policy, observations, lambda: positions[:, -NUM_ACTIONS:] > 0, None, True, False
        )[0]

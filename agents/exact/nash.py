"""The agent `nash`: the solutions that come with the package."""

import functools
import os
from importlib import resources

from scat_env import SMALL_GAMES, Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.contracts import Promise
from scat_env.rules import single_hands

from ..base import Agent
from .solution import Solution
from .strategy import StrategyAgent, differences

PACKAGED = ("tiny", "small")  # medium's solution takes 6 MB


class NashAgent(Agent):
    """Plays an equilibrium of tiny or small; or the one in a `file` that `scat solve` wrote."""

    name = "nash"
    promises = Promise.THREAD_SAFE | Promise.PURE

    def __init__(self, file: str | os.PathLike[str] | None = None) -> None:
        self._own = None if file is None else Solution.load(str(file)).agent()
        if self._own:
            self.trained_rules = self._own.trained_rules

    def check_rules(self, rules: Rules) -> None:
        self._strategy(rules).check_rules(rules)

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        return self._strategy(views.rules).action_probabilities_batch(views)

    def act_batch(self, views: ViewBatch) -> Array:
        return self._strategy(views.rules).act_batch(views)

    def _strategy(self, rules: Rules) -> StrategyAgent:
        if self._own:
            return self._own
        rules = single_hands(rules)
        for game in PACKAGED:
            if rules == SMALL_GAMES[game]:
                return _packaged(game)
        alike = [SMALL_GAMES[game] for game in PACKAGED if SMALL_GAMES[game].deck == rules.deck]
        problem = (
            differences(alike[0], rules) if alike else f"cannot play with a deck of {len(rules.deck)} cards"
        )
        raise ValueError(
            f"nash {problem}: it knows only the games {', '.join(PACKAGED)} (choose one with --game), "
            "and for another small one `scat solve --out FILE` makes the agent nash:file=FILE"
        )


def packaged_solution(game: str) -> Solution:
    with resources.as_file(resources.files(__package__) / f"nash_{game}.safetensors") as file:
        return Solution.load(file)


@functools.cache
def _packaged(game: str) -> StrategyAgent:
    return packaged_solution(game).agent()

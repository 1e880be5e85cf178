"""The agent `nash`: the solutions that come with the package."""

import functools
import os
from importlib import resources

from scat_env import SMALL_GAMES, Rules, ViewBatch
from scat_env.engine.state import Array

from ..base import Agent
from .solution import Solution
from .strategy import StrategyAgent, differences


class NashAgent(Agent):
    """Plays an equilibrium of tiny, small or medium; or the one in a `file` that `scat solve` wrote."""

    name = "nash"
    _thread_safe = True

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
        for game, solved in SMALL_GAMES.items():
            if rules == solved:
                return _packaged(game)
        alike = [solved for solved in SMALL_GAMES.values() if solved.deck == rules.deck]
        problem = (
            differences(alike[0], rules) if alike else f"cannot play with a deck of {len(rules.deck)} cards"
        )
        raise ValueError(
            f"nash {problem}: it knows only the games {', '.join(SMALL_GAMES)} (choose one with --game), "
            "and `scat solve` solves other small ones"
        )


def packaged_solution(game: str) -> Solution:
    with resources.as_file(resources.files(__package__) / f"nash_{game}.safetensors") as file:
        return Solution.load(file)


@functools.cache
def _packaged(game: str) -> StrategyAgent:
    return packaged_solution(game).agent()

"""Exact exploitability as a training curve. It is a module of its own because importing it loads torch."""

from stable_baselines3.common.callbacks import BaseCallback

from scat_env import Rules
from scat_env.checks import whole_number
from scat_env.small_games import game_rules

from ..registry import load
from .response import exploitability
from .tree import require_solvable

__all__ = ["ExploitabilityCallback"]


class ExploitabilityCallback(BaseCallback):
    """Logs `eval/exploitability` for any SB3 algorithm, at the start, at intervals and at the end.

    Its `curve` lists the steps and the figure at each point. Under `VecNormalize`, each point uses the
    statistics of that moment.

    Args:
        game: A small game's name, or its `Rules`.
        every: The steps between two points.
        temperature: 0 measures the likeliest legal move, and 1 the policy as it samples in training.
    """

    def __init__(self, game: Rules | str, every: int = 100_000, temperature: float = 0.0) -> None:
        super().__init__()
        self.rules = game_rules(game)
        require_solvable(self.rules)
        self.every, self.temperature = whole_number("every", every, 1), temperature
        self.curve: list[tuple[int, float]] = []

    def _on_training_start(self) -> None:
        self._measure()

    def _on_step(self) -> bool:
        if self.num_timesteps // self.every > self.curve[-1][0] // self.every:
            self._measure()
        return True

    def _on_training_end(self) -> None:
        self._measure()

    def _measure(self) -> None:
        steps, agent = self.model.num_timesteps, load(self.model)
        agent.temperature = self.temperature
        figure = exploitability(agent, self.rules)
        if self.curve and self.curve[-1][0] == steps:  # the last update takes no further step
            self.curve.pop()
        self.curve.append((steps, figure))
        self.logger.record("eval/exploitability", figure)
        self.logger.dump(steps)

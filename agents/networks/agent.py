"""An SB3 policy as an agent."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from scat_env import NUM_ACTIONS, Rules, ViewBatch
from scat_env.engine.state import Array

from ..base import Agent, sample_actions
from .features import table_shape
from .policy import SuitPolicy, logits_and_values

_ROWS_IN_CACHE = 1024


class NetworkAgent(Agent):
    """Plays the policy's likeliest legal action; with a `temperature` above 0 it samples (1: as trained)."""

    _thread_safe = True

    def __init__(
        self, policy: Any, name: str = "network", temperature: float = 0.0, trained_rules: Rules | None = None
    ) -> None:
        seen = policy.observation_space
        if not isinstance(seen, spaces.Box) or policy.action_space != spaces.Discrete(NUM_ACTIONS):
            raise ValueError(f"{name} was not trained on Scat: it maps {seen} to {policy.action_space}")
        if hasattr(policy, "lstm_actor"):
            raise ValueError(f"{name} is recurrent; wrap it in a class with act(view) that keeps its state")
        if not isinstance(temperature, int | float) or not temperature >= 0:
            raise ValueError(f"temperature must be a number of at least 0, not {temperature!r}")
        self.policy, self.name, self.temperature = policy, name, temperature
        self.num_players, self.memory = table_shape(int(np.prod(seen.shape)))
        self.trained_rules = trained_rules or Rules(num_players=self.num_players, episode="hand")

    def check_rules(self, rules: Rules) -> None:
        if rules.num_players != self.num_players and not isinstance(self.policy, SuitPolicy):
            raise ValueError(
                f"{self.name} was trained with num_players={self.num_players} and its network cannot play "
                f'with num_players={rules.num_players}; only a "suits" network serves every table size'
            )

    def _observations(self, views: ViewBatch) -> torch.Tensor:
        self.check_rules(views.rules)
        return torch.from_numpy(views.observations(self.memory)).to(self.policy.device)

    def _legal_logits(self, views: ViewBatch) -> Array:
        observations = self._observations(views)
        with torch.inference_mode():
            logits = torch.cat([self._logits(rows) for rows in observations.split(_ROWS_IN_CACHE)])
        return np.where(views.masks(), logits.cpu().numpy(), -np.inf)

    def _logits(self, observations: torch.Tensor) -> torch.Tensor:
        if hasattr(self.policy, "q_net"):
            return self.policy.q_net(observations)
        return logits_and_values(self.policy, observations)[0]

    @property
    def has_critic(self) -> bool:
        return hasattr(self.policy, "value_net")

    def values(self, views: ViewBatch) -> Array:
        """The critic's estimate of what each seat to move has yet to be paid."""
        with torch.inference_mode():
            return logits_and_values(self.policy, self._observations(views))[1].cpu().numpy()

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        if self.temperature == 0:
            return super().action_probabilities_batch(views)
        return torch.from_numpy(self._legal_logits(views)).double().div(self.temperature).softmax(1).numpy()

    def act_batch(self, views: ViewBatch) -> Array:
        if self.temperature == 0:
            return self._legal_logits(views).argmax(axis=1)
        return sample_actions(self.action_probabilities_batch(views), views.chances)

"""DQN that tries only legal moves. Its policy masks the greedy moves and the targets."""

from typing import Any

import numpy as np
from stable_baselines3 import DQN

from scat_env import NUM_ACTIONS
from scat_env.engine.state import Array


class MaskedDQN(DQN):
    """Its saved models load with plain `DQN.load`."""

    def _excluded_save_params(self) -> list[str]:
        # Plain DQN would go on exploring in `predict`, without the mask.
        return [*super()._excluded_save_params(), "exploration_rate"]

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        prepared = super()._setup_learn(*args, **kwargs)
        # A resumed run goes on with its schedules.
        self._n_calls = self.num_timesteps // self.n_envs
        self.exploration_rate = self.exploration_schedule(1 - self.num_timesteps / self._total_timesteps)
        return prepared

    def _sample_action(self, learning_starts: int, *args: Any, **kwargs: Any) -> tuple[Array, Array]:
        if self.num_timesteps >= learning_starts:
            return super()._sample_action(learning_starts, *args, **kwargs)
        actions = self._any_legal(self._last_obs)
        return actions, actions

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Array, Any]:
        """Each table explores by its own chance; in SB3, all of them do or none."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic)
        if not deterministic:
            exploring = self.action_space.np_random.random(actions.shape) < self.exploration_rate
            actions = np.where(exploring, self._any_legal(observation), actions)
        return actions, state

    def _any_legal(self, observations: Any) -> Array:
        masks = observations[..., -NUM_ACTIONS:]
        return (masks + self.action_space.np_random.random(masks.shape)).argmax(axis=-1)

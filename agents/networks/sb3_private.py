"""Every use of a private name of Stable-Baselines3. tests/training/test_private_names.py checks each."""

from typing import Any

from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from torch import Tensor, nn

from scat_env.arrays import Array

# What a model knows of the games in progress. It is large, and may lie on a device that a reader lacks.
GAMES_IN_PROGRESS = ("_last_obs", "_last_original_obs", "_last_episode_starts", "_last_lstm_states")
DEFERRED_SETUP = "_init_setup_model"  # a constructor's keyword


def run_lstm(lstm: nn.LSTM, inputs: Tensor, state: Any, starts: Tensor) -> tuple[Tensor, Any]:
    """The outputs and last state over sequences as RecurrentPPO lays them out, forgetting at each start."""
    return RecurrentActorCriticPolicy._process_sequence(inputs, state, starts, lstm)


class OffPolicyHooks(OffPolicyAlgorithm):
    """Lets a Q-learning class choose its warm-up moves, and go on with its schedules after a resume."""

    exploration_schedule: Any

    def warm_up_actions(self, observations: Any) -> Array:
        raise NotImplementedError

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        prepared = super()._setup_learn(*args, **kwargs)
        self._n_calls = self.num_timesteps // self.n_envs
        self.exploration_rate = self.exploration_schedule(1 - self.num_timesteps / self._total_timesteps)
        return prepared

    def _sample_action(self, learning_starts: int, *args: Any, **kwargs: Any) -> tuple[Array, Array]:
        if self.num_timesteps >= learning_starts:
            return super()._sample_action(learning_starts, *args, **kwargs)
        actions = self.warm_up_actions(self._last_obs)
        return actions, actions

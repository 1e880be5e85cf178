"""Q-learning that tries only legal moves. The policy masks the greedy moves and the targets."""

from typing import Any

import numpy as np
from sb3_contrib import QRDQN
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import NStepReplayBuffer

from scat_env import NUM_ACTIONS
from scat_env.arrays import Array

from ...networks.sb3_private import OffPolicyHooks


class LegalExploration(OffPolicyHooks):
    """Saved models load with the plain class that this is mixed into."""

    def _excluded_save_params(self) -> list[str]:
        # Plain DQN would go on exploring in `predict`, without the mask.
        excluded = [*super()._excluded_save_params(), "exploration_rate"]
        # SB3 chooses this buffer itself, and then takes it for the user's on loading, and warns.
        chosen = self.replay_buffer_class is NStepReplayBuffer and self.n_steps > 1
        return excluded + ["replay_buffer_class"] * chosen

    def warm_up_actions(self, observations: Any) -> Array:
        return self._any_legal(observations)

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


class MaskedDQN(LegalExploration, DQN):
    pass


class MaskedQRDQN(LegalExploration, QRDQN):
    pass


def exploring_legally(algorithm: Any) -> Any:
    """The class itself, unless it is a DQN or a QRDQN."""
    for plain, masked in ((DQN, MaskedDQN), (QRDQN, MaskedQRDQN)):
        if issubclass(algorithm, plain) and not issubclass(algorithm, LegalExploration):
            # The user's methods come first, then the masked ones, and SB3's last.
            return masked if algorithm is plain else type(algorithm.__name__, (algorithm, masked), {})
    return algorithm

"""DQN policies whose illegal actions never have the highest value. Saved models name this module."""

from typing import Any

from sb3_contrib.qrdqn.policies import QRDQNPolicy, QuantileNetwork
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from .compiled.network import REWARD_PER_LOGIT
from .features import has_habits
from .policy import legal_in, masked, record_features, require_our_observations
from .suit_network import SuitNetwork


class _MaskedQNetwork(QNetwork):
    compiles = True

    def forward(self, obs: Any) -> Tensor:
        return masked(super().forward(obs), obs)


class _MaskedQuantileNetwork(QuantileNetwork):
    def forward(self, obs: Any) -> Tensor:
        return masked(super().forward(obs), obs[:, None])


class _Dueling(nn.Module):
    """The position's value, plus each action's lead over the mean of the legal ones."""

    compiles = True

    def __init__(self, width: int, depth: int, habits: bool) -> None:
        super().__init__()
        self.network = SuitNetwork(width, depth, habits)

    def forward(self, observations: Tensor) -> Tensor:
        require_our_observations(observations)
        logits, values = self.network(observations)
        legal = legal_in(observations)
        leads = logits * legal
        mean = leads.sum(1, keepdim=True) / legal.sum(1, keepdim=True).clamp(min=1)
        return values + REWARD_PER_LOGIT * (leads - mean)


class MaskedQPolicy(DQNPolicy):
    """SB3's `MlpPolicy` for DQN. The target network is masked as well, and so are the targets."""

    def make_q_net(self) -> QNetwork:
        return _MaskedQNetwork(**self._update_features_extractor(self.net_args)).to(self.device)


class MaskedQuantilePolicy(QRDQNPolicy):
    def make_quantile_net(self) -> QuantileNetwork:
        return _MaskedQuantileNetwork(**self._update_features_extractor(self.net_args)).to(self.device)


class SuitQPolicy(MaskedQPolicy):
    compiles = True

    def __init__(self, *args: Any, width: int = 128, depth: int = 1, **kwargs: Any) -> None:
        self.width, self.depth = width, depth
        super().__init__(*args, **kwargs)

    def make_q_net(self) -> QNetwork:
        record_features(self.observation_space, self.action_space)
        q_network = super().make_q_net()
        q_network.q_net = nn.Sequential(_Dueling(self.width, self.depth, has_habits(q_network.features_dim)))
        return q_network.to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "width": self.width, "depth": self.depth}

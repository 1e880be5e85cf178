"""PPO with a centralised critic, as in MAPPO (Yu et al., 2022, arXiv:2103.01955).

The critic reads the observation and then the env's `states()`, so the hidden cards add less noise to the
advantages. The actor reads the observation alone, and only the actor is in the model that plays.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from scat_env.observation import state_pieces

from ..checks import require_mlp
from ..model import adam_on, hidden_layers
from ..settings import LearnerConfig
from ..table_ppo.learner import SelfPlayPPO
from ..task import Task


class WithStateCritic(nn.Module):
    """An MLP policy's own actor beside a new critic. Its parts have SB3's names, which the updates go by."""

    reads_states = share_features_extractor = True

    def __init__(self, policy: Any, task: Task) -> None:
        super().__init__()
        network, self.device, self._observed = task.config.network, task.device, policy.features_dim
        hidden = sum(piece.size for piece in state_pieces(task.rules.num_players))
        critic = hidden_layers(network, self._observed + hidden)
        self.mlp_extractor = _Towers(policy.mlp_extractor.policy_net, critic, self._observed)
        self.features_extractor, self.action_net = policy.features_extractor, policy.action_net
        self.value_net = nn.Linear(network.width, 1)
        for part, gain in ((critic, 2**0.5), (self.value_net, 1.0)):  # as SB3 starts its critic
            part.apply(lambda layer, gain=gain: policy.init_weights(layer, gain))  # type: ignore[misc]
        self.to(task.device, torch.float32)
        self.optimizer = torch.optim.Adam(self.parameters(), **adam_on(task.device))

    def extract_features(self, rows: Tensor) -> Tensor:
        return torch.cat([self.features_extractor(rows[:, : self._observed]), rows[:, self._observed :]], 1)

    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)


class _Towers(nn.Module):
    def __init__(self, actor: nn.Module, critic: nn.Module, observed: int) -> None:
        super().__init__()
        self.policy_net, self.value_net, self._observed = actor, critic, observed

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self.policy_net(rows[:, : self._observed]), self.value_net(rows)


class MAPPO(SelfPlayPPO):
    """The value head of its saved model is never trained."""

    compiled = True

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        require_mlp(config)
        return super().arguments(config)

    def policy_to_train(self) -> WithStateCritic:
        return WithStateCritic(self.model.policy, self.task)

    def save(self) -> Any:
        return self.policy.state_dict(), self.policy.optimizer.state_dict()

    def restore(self, state: Any) -> None:
        self.policy.load_state_dict(state[0])
        self.policy.optimizer.load_state_dict(state[1])

    def restore_model(self, file: Path) -> bool:
        super().restore_model(file)
        return False  # the critic is not in it

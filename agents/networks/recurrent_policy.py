"""RecurrentPPO policies that mask themselves. Saved models name this module.

Their networks take sequences as RecurrentPPO lays them out: one after another, padded.
"""

import itertools
import math
from typing import Any

import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from scat_env.cards import NUM_RANKS, NUM_SUITS

from .features import features_of, has_habits
from .features.descriptors import SUIT_SIZE
from .features.position import CHOICE_SIZE, TABLE_SIZE
from .policy import masked, record_features, require_our_observations
from .suit_network import SuitNetwork

State = tuple[Tensor, ...]  # hidden and cell, each [1, sequence, hidden_size]


def _remember(lstm: nn.LSTM, inputs: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
    """Run the LSTM, which forgets wherever an episode starts."""
    sequences = state[0].shape[1]
    steps, kept = (
        inputs.reshape(sequences, -1, lstm.input_size).transpose(0, 1),
        1 - starts.reshape(sequences, -1).T,
    )
    # One call runs on to the next step at which any sequence starts, and nearly all start only at the first.
    cuts = [0, *(1 + (kept[1:] == 0).any(dim=1).nonzero().flatten()).tolist(), len(steps)]
    outputs = []
    for first, stop in itertools.pairwise(cuts):
        output, state = lstm(steps[first:stop], tuple(part * kept[first, :, None] for part in state))
        outputs.append(output)
    return torch.cat(outputs).transpose(0, 1).flatten(0, 1), tuple(state)


class RecurrentSuitNetwork(nn.Module):
    """The suit network with a memory for each suit. The four share one LSTM, so suits stay alike."""

    num_layers = 1

    def __init__(self, observation_size: int, width: int, depth: int) -> None:
        super().__init__()
        narrow = width // 4
        self.hidden_size = NUM_SUITS * narrow
        self.network = SuitNetwork(width, depth, has_habits(observation_size))
        self.situation = nn.Linear(TABLE_SIZE, SUIT_SIZE, bias=False)
        self.lstm = nn.LSTM(SUIT_SIZE, narrow)
        self.recall = nn.Linear(narrow, SUIT_SIZE + CHOICE_SIZE, bias=False)
        nn.init.orthogonal_(self.recall.weight, 0.1)  # at first a memory is only noise

    def init_orthogonal(self) -> None:
        """The other linear layers always are."""
        nn.init.orthogonal_(self.situation.weight)

    def forward(self, observations: Tensor, state: State, starts: Tensor) -> tuple[Tensor, Tensor, State]:
        require_our_observations(observations)
        features, sequences = features_of(observations), state[0].shape[1]
        inputs = (features.suits + self.situation(features.table)).flatten(0, 1)
        by_suit = tuple(part.reshape(sequences, NUM_SUITS, -1).transpose(0, 1) for part in state)
        by_suit = tuple(part.reshape(1, NUM_SUITS * sequences, -1) for part in by_suit)
        memories, by_suit = _remember(self.lstm, inputs, by_suit, starts.repeat(NUM_SUITS))
        recalled = self.recall(memories).reshape(NUM_SUITS, len(observations), -1)
        for_suits, for_discards = recalled.split([SUIT_SIZE, CHOICE_SIZE], dim=2)
        # Moves all fall to the last suit. That adds the same to each, and so changes nothing.
        suit_of_choice = (features.actions // NUM_RANKS).clamp(max=NUM_SUITS - 1)
        for_discards = for_discards.gather(0, suit_of_choice[..., None].expand(-1, -1, CHOICE_SIZE))
        logits, values = self.network.judge(
            features._replace(suits=features.suits + for_suits, discards=features.discards + for_discards)
        )
        by_sequence = (part.reshape(NUM_SUITS, sequences, -1).transpose(0, 1) for part in by_suit)
        return logits, values, tuple(part.reshape(1, sequences, -1) for part in by_sequence)


class RecurrentMlp(nn.Module):
    num_layers = 1

    def __init__(self, observation_size: int, width: int, depth: int, actions: int) -> None:
        super().__init__()
        self.hidden_size = width
        self.layers = nn.Sequential(*create_mlp(observation_size, -1, [width] * (depth + 1)))
        self.lstm = nn.LSTM(width, width)
        self.logits_and_value = nn.Linear(2 * width, actions + 1)

    def init_orthogonal(self) -> None:
        """With SB3's gains. Like SB3, it leaves the LSTM as torch makes it."""
        for layer in list(self.layers)[::2]:
            RecurrentActorCriticPolicy.init_weights(layer, math.sqrt(2))
        nn.init.orthogonal_(self.logits_and_value.weight[:-1].detach(), 0.01)
        nn.init.orthogonal_(self.logits_and_value.weight[-1:].detach())
        nn.init.zeros_(self.logits_and_value.bias)

    def forward(self, observations: Tensor, state: State, starts: Tensor) -> tuple[Tensor, Tensor, State]:
        seen = self.layers(observations)
        memories, state = _remember(self.lstm, seen, state, starts)
        outputs = self.logits_and_value(torch.cat([seen, memories], dim=1))
        return masked(outputs[:, :-1], observations), outputs[:, -1:], state


class MaskedLstmPolicy(RecurrentActorCriticPolicy):
    """The whole network stands in SB3's `lstm_actor`. The actor and the critic share its state."""

    lstm_actor: Any
    action_dist: Any

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Schedule,
        width: int = 128,
        depth: int = 1,
        **kwargs: Any,
    ) -> None:
        lstm: dict[str, Any] = {"lstm_hidden_size": 1, "shared_lstm": True, "enable_critic_lstm": False}
        super().__init__(observation_space, action_space, lr_schedule, **lstm, **kwargs)
        self.width, self.depth = width, depth
        self.lstm_actor = self._new_network(observation_space.shape[0])
        if self.ortho_init:
            self.lstm_actor.init_orthogonal()
        self.lstm_hidden_state_shape = (1, 1, self.lstm_actor.hidden_size)
        settings: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _new_network(self, observation_size: int) -> nn.Module:
        return RecurrentMlp(observation_size, self.width, self.depth, int(self.action_dist.action_dim))

    def _build(self, lr_schedule: Schedule) -> None:
        self.action_net = nn.Identity()

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "width": self.width, "depth": self.depth}

    def forward(  # type: ignore[override]
        self, obs: Any, lstm_states: RNNStates, episode_starts: Any, deterministic: bool = False
    ) -> Any:
        logits, values, state = self.lstm_actor(obs, lstm_states.pi, episode_starts)
        distribution = self.action_dist.proba_distribution(logits)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions), RNNStates(state, state)

    def get_distribution(self, obs: Any, lstm_states: Any, episode_starts: Any) -> Any:  # type: ignore[override]
        logits, _, state = self.lstm_actor(obs.float(), lstm_states, episode_starts)
        return self.action_dist.proba_distribution(logits), state

    def predict_values(self, obs: Any, lstm_states: Any, episode_starts: Any) -> Any:  # type: ignore[override]
        return self.lstm_actor(obs, lstm_states, episode_starts)[1]

    def evaluate_actions(  # type: ignore[override]
        self, obs: Any, actions: Any, lstm_states: RNNStates, episode_starts: Any
    ) -> Any:
        logits, values, _ = self.lstm_actor(obs, lstm_states.pi, episode_starts)
        distribution = self.action_dist.proba_distribution(logits)
        return values, distribution.log_prob(actions), distribution.entropy()


class SuitLstmPolicy(MaskedLstmPolicy):
    def _new_network(self, observation_size: int) -> nn.Module:
        record_features(self.observation_space, self.action_space)
        return RecurrentSuitNetwork(observation_size, self.width, self.depth)

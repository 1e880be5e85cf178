"""Networks with an LSTM. They take sequences as RecurrentPPO lays them out: one after another, padded."""

import torch
from stable_baselines3.common.torch_layers import create_mlp
from torch import Tensor, nn

from scat_env.cards import NUM_ACTIONS, NUM_RANKS, NUM_SUITS

from .features import features_of, has_habits
from .features.describing import SUIT_SIZE
from .features.position import CHOICE_SIZE, TABLE_SIZE
from .masking import masked, require_our_observations
from .sb3_private import run_lstm
from .suit_network import SuitNetwork

State = tuple[Tensor, ...]  # hidden and cell, each [1, sequence, hidden_size]


def _remember(lstm: nn.LSTM, inputs: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
    """Run the LSTM, which forgets wherever an episode starts."""
    starts = starts.reshape(state[0].shape[1], -1)
    # SB3 takes a slow path if any step is a start, and nearly all starts are a sequence's first step.
    kept = 1 - starts[None, :, :1]
    later_starts = nn.functional.pad(starts[:, 1:], (1, 0))
    hidden, cell = (part * kept for part in state)
    outputs, after = run_lstm(lstm, inputs, (hidden, cell), later_starts)
    return outputs, tuple(after)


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

    def __init__(self, observation_size: int, width: int, depth: int) -> None:
        super().__init__()
        self.hidden_size = width
        self.layers = nn.Sequential(*create_mlp(observation_size, -1, [width] * (depth + 1)))
        self.lstm = nn.LSTM(width, width)
        self.logits_and_value = nn.Linear(2 * width, NUM_ACTIONS + 1)

    def forward(self, observations: Tensor, state: State, starts: Tensor) -> tuple[Tensor, Tensor, State]:
        seen = self.layers(observations)
        memories, state = _remember(self.lstm, seen, state, starts)
        logits, values = self.logits_and_value(torch.cat([seen, memories], dim=1)).split(NUM_ACTIONS, dim=1)
        return masked(logits, observations), values, state

"""What a loss is given."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scat_env import NUM_ACTIONS
from scat_env.arrays import Array

from .gae import NONE
from .inputs import Inputs, outputs_of

_ILLEGAL_LOGIT = -1e9  # finite, so that a chance of 0 times its logarithm is 0


@dataclass
class Minibatch:
    """Some decisions of one rollout. Each tensor has a row for each, and is on the learner's device."""

    inputs: Inputs
    logits: Tensor  # [decision, action], as the network gives them now
    values: Tensor
    legal: Tensor  # [decision, action]
    actions: Tensor
    old_log_probs: Tensor  # of the actions, when they were taken
    old_values: Tensor
    advantages: Tensor
    weights: Tensor  # 1, unless `advantage_share` left others out. The learner applies them to the loss
    scale: float  # the spread of the rollout's advantages
    logged: dict[str, Tensor] = field(default_factory=dict)  # a loss may add figures, one for each decision

    def log_probs(self, policy: Any = None) -> Tensor:
        """`[decision, action]`, among the legal actions: now, or without gradients for another policy."""
        logits = self.logits
        if policy is not None:
            with torch.no_grad():
                logits = outputs_of(policy, self.inputs)[0]
        return logits.masked_fill(~self.legal, _ILLEGAL_LOGIT).log_softmax(dim=1)


def columns_of(decisions: Array, device: torch.device) -> dict[str, Tensor]:
    """The fields of a Minibatch that a rollout's DECISION structs hold."""
    rows, choices = np.arange(len(decisions)), decisions["choices"].astype(np.int64)
    legal = np.zeros((len(decisions), NUM_ACTIONS + 1), bool)
    legal[rows[:, None], np.where(choices == NONE, NUM_ACTIONS, choices)] = True
    columns = {
        "legal": legal[:, :NUM_ACTIONS],
        "actions": choices[rows, decisions["chosen"]],
        "old_log_probs": decisions["log_prob"],
        "old_values": decisions["value"],
        "advantages": decisions["advantage"],
        "weights": decisions["weight"],
    }
    return {name: torch.from_numpy(column.copy()).to(device) for name, column in columns.items()}

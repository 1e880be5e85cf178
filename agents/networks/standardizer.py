"""Centres and scales an MLP's inputs by fixed numbers. Saved models name this module.

Scores that decide a hand differ by a few hundredths in the vector, which plain gradients are slow to pick up.
"""

import functools

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from scat_env import KNOCK, NUM_ACTIONS, AllSeatsEnv, Rules
from scat_env.arrays import Array
from scat_env.observation import Layout
from scat_env.runtime.steps import steps_told_to

from ..base import sample_actions

_TABLES, _STEPS = 128, 96
_KNOCK_WEIGHT = 0.15  # against 1 for another move, so that hands run on as they do in good play
_SPREAD, _WIDEST = 0.5, 3.0  # of a scaled input; the second bounds one that is rarely set


class Standardizer(BaseFeaturesExtractor):
    """`(observation - mean) * scale`. An exported network has it folded into its first layers."""

    mean: Tensor
    scale: Tensor

    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, observation_space.shape[0])
        self.register_buffer("mean", torch.zeros(self.features_dim))
        self.register_buffer("scale", torch.ones(self.features_dim))

    def forward(self, observations: Tensor) -> Tensor:
        return (observations - self.mean) * self.scale


def fit_standardizers(policy: nn.Module, rules: Rules, layout: Layout) -> None:
    """Set any that the policy has from seeded random play. No reward is read, and no step is counted."""
    for each in policy.modules():
        if isinstance(each, Standardizer):
            for buffer, numbers in zip((each.mean, each.scale), _mean_and_scale(rules, layout), strict=True):
                buffer.copy_(torch.from_numpy(numbers))


@functools.cache
def _mean_and_scale(rules: Rules, layout: Layout) -> tuple[Array, Array]:
    rng, weights = np.random.default_rng(0), np.ones(layout.num_actions)
    weights[KNOCK - NUM_ACTIONS] = _KNOCK_WEIGHT  # both encodings end with the same moves
    with steps_told_to(None):
        envs = AllSeatsEnv(_TABLES, rules=rules, memory=layout.memory, encoding=layout.encoding)
        turns = [envs.reset(seed=0)]
        for _ in range(_STEPS):
            turns.append(envs.step(sample_actions(turns[-1].masks * weights, rng.random(_TABLES))))
    seen = np.concatenate([each.observations for each in turns], dtype=float)
    spans = np.ptp(seen, axis=0)
    spreads = np.maximum(seen.std(axis=0) / _SPREAD, spans / _WIDEST)
    return seen.mean(axis=0), 1 / np.where(spans > 0, spreads, 1)

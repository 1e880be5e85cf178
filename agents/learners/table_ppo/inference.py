"""A policy's logits and values without gradients, by compiled code where the policy is a stock one."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from scat_env import NUM_ACTIONS, Rules
from scat_env.arrays import Array

from ...networks.compiled.forward import judge_rows
from ...networks.compiled.network import CompiledNetwork, compile_network
from ...networks.live import live_weights
from .inputs import InputStore, outputs_of

Network = CompiledNetwork
Judge = Callable[[torch.Tensor], tuple[Array, Array]]  # from rows of inputs to logits and values


def compiled(policy: Any) -> Network | None:
    """A copy of its weights as they are now."""
    return compile_network(live_weights(policy))


def judge_for(policy: Any, network: Network | None, inputs: InputStore, rules: Rules) -> Judge:
    if network is None:
        return functools.partial(_by_torch, policy, inputs)
    return functools.partial(_by_suits, network, network.working_memory(rules.num_players), rules.num_players)


def _by_torch(policy: Any, inputs: InputStore, rows: torch.Tensor) -> tuple[Array, Array]:
    with torch.inference_mode():
        logits, values = outputs_of(policy, inputs.inputs_in(rows))
    return logits.cpu().numpy(), values.cpu().numpy()


def _by_suits(network: CompiledNetwork, work: Array, players: int, rows: torch.Tensor) -> tuple[Array, Array]:
    count = len(rows)
    logits, values = np.empty((count, NUM_ACTIONS + 1), np.float32), np.empty(count, np.float32)
    judge_rows(network.weights, work, players, rows.numpy(), np.arange(count), logits, values)
    return logits, values

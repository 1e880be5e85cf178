"""The stock ReLU MLPs of SB3's policies, and faster ways to work out the same numbers on a CPU."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from scat_env import NUM_ACTIONS
from scat_env.arrays import Array

from .compiled.matrices import LANES
from .compiled.mlp import PackedMlps, Pass, in_order, times, zeros
from .compiled.sparse import NO_FLOOR, add_layer_gradients, layer_outputs, transposed, usual_row
from .live import is_unaltered
from .policy import MaskedMlpPolicy
from .q_policy import MaskedQPolicy, _MaskedQNetwork

LEAST_ROWS = 48  # for fewer, turning the weights around takes longer than torch's own product

_ACTOR_CRITICS = (ActorCriticPolicy, MaskableActorCriticPolicy, MaskedMlpPolicy)
_Q_POLICIES = (DQNPolicy, MaskedQPolicy)


class SparseLinear(nn.Linear):
    """The same layer, by way of `compiled.sparse`. It has no second derivatives."""

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.ndim != 2 or len(inputs) < LEAST_ROWS or not _is_numpy_like(inputs, self.weight):
            return super().forward(inputs)
        return _SparseProduct.apply(inputs, self.weight, self.bias)


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        rows = _array(inputs)
        context.usual = usual = zeros(rows.shape[1]) if inputs.requires_grad else usual_row(rows)
        weights = transposed(_array(weight))
        return torch.from_numpy(
            layer_outputs(rows, in_order(len(rows)), usual, weights, _array(bias), NO_FLOOR)
        )

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        rows, weights, by_output = map(_array, (*context.saved_tensors, gradient))
        by_weight, by_bias = np.zeros(weights.shape[::-1], np.float32), np.zeros(len(weights), np.float32)
        add_layer_gradients(rows, in_order(len(rows)), context.usual, by_output, by_weight, by_bias)
        by_input = None
        if context.needs_input_grad[0]:
            fits = weights.shape[1] % LANES == 0
            by_input = torch.from_numpy(times(by_output, weights) if fits else by_output @ weights)
        return by_input, torch.from_numpy(transposed(by_weight)), torch.from_numpy(by_bias)


_STOCK_MODULES = {
    *(*_ACTOR_CRITICS, QNetwork, _MaskedQNetwork, MlpExtractor, FlattenExtractor),
    *(nn.Flatten, nn.Linear, SparseLinear, nn.ReLU, nn.Sequential),
}


def relu_mlps(policy: Any) -> list[list[nn.Linear]] | None:
    """The layers of the actor and of the critic, or of the Q-network alone.

    None for any other kind of policy, one that has been altered, and one that is not float32 on the CPU.
    """
    if type(policy) in _Q_POLICIES and is_unaltered(policy.q_net, _STOCK_MODULES):
        stacks = [[*policy.q_net.q_net]]
    elif type(policy) in _ACTOR_CRITICS and is_unaltered(policy, _STOCK_MODULES):
        hidden = policy.mlp_extractor
        stacks = [[*hidden.policy_net, policy.action_net], [*hidden.value_net, policy.value_net]]
    else:
        return None
    return [stack[::2] for stack in stacks] if all(map(_is_relu_mlp, stacks)) else None


def _is_relu_mlp(stack: list[Any]) -> bool:
    layers = stack[::2]
    return (
        len(stack) % 2 == 1
        and all(type(each) is nn.ReLU for each in stack[1::2])
        and all(isinstance(each, nn.Linear) and each.bias is not None for each in layers)
        and all(_is_numpy_like(each.weight, each.bias) for each in layers)
        and all(each.out_features % LANES == 0 for each in layers[:-1])
    )


def parameters_of(mlps: list[list[nn.Linear]]) -> list[Any]:
    """In the order of `PackedMlps.fill`."""
    return [each for layers in mlps for layer in layers for each in (layer.weight, layer.bias)]


def packed(mlps: list[list[nn.Linear]]) -> PackedMlps:
    """A copy of their weights."""
    sizes = [[layers[0].in_features, *(each.out_features for each in layers)] for layers in mlps]
    return PackedMlps(sizes).fill([each.detach().numpy() for each in parameters_of(mlps)])


def outputs_by(weights: PackedMlps, observations: Array) -> list[Array]:
    """Each MLP's outputs, with their padding."""
    observations = np.require(observations, np.float32, ["C", "W"])
    if observations.shape[1:] != (weights.sizes[0][0],):
        raise ValueError(f"the network takes {weights.sizes[0][0]} numbers, not {observations.shape[1:]}")
    rows, usual = in_order(len(observations)), usual_row(observations)
    return [Pass(layers, observations, rows, usual).outputs for layers in weights.mlps]


def quick_logits(policy: Any, observations: Array) -> Array | None:
    """Unmasked logits or Q-values; None where torch has to work them out."""
    mlps = relu_mlps(policy) if len(observations) >= LEAST_ROWS else None
    return None if mlps is None else outputs_by(packed(mlps[:1]), observations)[0][:, :NUM_ACTIONS]


def use_sparse_layers(policy: Any) -> None:
    """Speed up the training of a stock MLP policy. Its state and its saved files are as before."""
    if mlps := relu_mlps(policy):
        targets = [[*policy.q_net_target.q_net][::2]] if type(policy) in _Q_POLICIES else []
        for layers in mlps + targets:
            for layer in layers[:-1]:
                layer.__class__ = SparseLinear


def _is_numpy_like(*tensors: Tensor) -> bool:
    return all(each.is_cpu and each.dtype == torch.float32 for each in tensors)


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()

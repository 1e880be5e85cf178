"""The weights of a torch policy that the compiled passes can stand in for."""

import functools
from typing import Any

import torch
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from scat_env.arrays import Array

from . import suit_network
from .compiled.network import SuitWeights
from .policy import SuitPolicy, _check_observations
from .q_policy import SuitQPolicy, _Dueling, _MaskedQNetwork
from .stored import StoredNetwork
from .suit_network import SuitNetwork
from .torch_private import hooks_of

_STOCK_MODULES = {
    *(SuitPolicy, SuitQPolicy, _MaskedQNetwork, _Dueling, SuitNetwork, FlattenExtractor),
    *(nn.Flatten, nn.Identity, nn.Linear, nn.ModuleList, nn.Sequential),
}
_METHODS = {"forward", "forward_actor", "forward_critic", "judge", "extract_features", "predict", "_predict"}


def suit_parameters(policy: Any) -> dict[str, nn.Parameter] | None:
    """By their names in the suit network. None for any other policy, and for one that has been altered."""
    if type(policy) not in (SuitPolicy, SuitQPolicy):
        return None
    if any(
        method.__code__.co_filename != suit_network.__file__
        for method in (SuitNetwork.forward, SuitNetwork.judge)
    ):
        return None
    top, prefix = (
        (policy, "mlp_extractor.") if type(policy) is SuitPolicy else (policy.q_net, "q_net.0.network.")
    )
    if not is_unaltered(top, _STOCK_MODULES):
        return None
    parameters = {name.removeprefix(prefix): each for name, each in top.named_parameters()}
    return (
        parameters
        if all(each.is_cpu and each.dtype == torch.float32 for each in parameters.values())
        else None
    )


def is_unaltered(top: nn.Module, stock: set[type]) -> bool:
    """Whether it is made of these classes alone, with no hook or method of a user's."""
    return not any(
        type(module) not in stock
        or any(hook is not _check_observations for hook in hooks_of(module))
        or not _METHODS.isdisjoint(vars(module))
        for module in top.modules()
    )


def live_weights(policy: Any) -> SuitWeights | None:
    """They share memory with the policy."""
    parameters = suit_parameters(policy)
    return None if parameters is None else SuitWeights(arrays_of(parameters), type(policy) is SuitQPolicy)


def arrays_of(parameters: dict[str, nn.Parameter]) -> dict[str, Array]:
    return {name: each.detach().numpy() for name, each in parameters.items()}


def frozen(policy: Any) -> Any:
    """For a policy that nothing else holds: a StoredNetwork if it is a stock suit policy, or else itself."""
    weights = live_weights(policy)
    return policy if weights is None else StoredNetwork(weights, functools.partial(_same, policy))


def _same(policy: Any) -> Any:
    return policy

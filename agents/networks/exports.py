"""From an agent's SB3 policy to plain weights, and back."""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from scat_env.envs.spaces import action_space, observation_space, unit_box

from ..mixture import Mixture
from ..scripted import RandomAgent
from .agent import NetworkAgent
from .policy import SuitPolicy
from .q_policy import SuitQPolicy
from .reading import ACTOR_CRITICS, overrides
from .stateful import StackedAgent
from .weights import ACTIVATIONS, MixedWeights, Mlp, Suits, Weights

_ACTIVATIONS = {name.lower(): kind for name, kind in vars(nn).items() if name.lower() in ACTIVATIONS}


def weights_of(agent: Any) -> Weights | MixedWeights:
    """Raises ValueError unless plain weights would play just as this agent does."""
    if type(agent) is not Mixture:
        return _of_network(agent)
    members = [None if type(each) is RandomAgent else _of_network(each) for each in agent.members]
    return MixedWeights(members, agent.weights.tolist())


def _of_network(agent: Any) -> Weights:
    if type(agent) not in (NetworkAgent, StackedAgent):
        raise ValueError("it is no network of ours or of SB3's, or is a recurrent one")
    network = _network_of(agent.policy)
    arrays = {
        name: tensor.float().cpu().contiguous().numpy()
        for name, tensor in agent.policy.state_dict().items()
        if not name.startswith("q_net_target.")
    }
    return Weights(network, arrays, agent.inputs, agent.trained_rules, agent.temperature)


def _network_of(policy: Any) -> Suits | Mlp:
    if not isinstance(policy, (*ACTOR_CRITICS, DQNPolicy)) or isinstance(policy, SuitQPolicy):
        raise ValueError('only an MLP, or a "suits" network of maskable_ppo, ppo or a2c, can be')
    if own := sorted(overrides(policy) - {"__init__"}):
        raise ValueError(f"{type(policy).__name__} has its own {own[0]}, and a weights file holds no code")
    if policy.features_extractor_class is not FlattenExtractor:
        raise ValueError("it has its own features extractor, and a weights file holds no code")
    if isinstance(policy, SuitPolicy):
        return Suits(policy.width, policy.depth)
    if isinstance(policy, DQNPolicy):
        stacks: list[Any] = [policy.q_net.q_net[:-1]]
    else:
        stacks = [policy.mlp_extractor.policy_net, policy.mlp_extractor.value_net]
    # By how the layers print, which shows any setting, such as a leak's slope.
    used = {repr(layer) for stack in stacks for layer in stack[1::2]}
    activation = next((name for name, kind in _ACTIVATIONS.items() if used <= {repr(kind())}), None)
    if activation is None:
        raise ValueError(f"its activation is {min(used)}, and not one of {', '.join(ACTIVATIONS)}")
    actor, *critic = ([layer.out_features for layer in stack[::2]] for stack in stacks)
    return Mlp(activation, actor, critic[0] if critic else None)


def policy_from_weights(weights: Weights) -> Any:
    tensors = {key: torch.tensor(array) for key, array in weights.arrays.items()}
    with torch.random.fork_rng(devices=[]):  # the global generator belongs to the caller
        policy = _blank_policy(weights)
    if isinstance(policy, DQNPolicy):
        tensors |= {key.replace("q_net", "q_net_target", 1): tensor for key, tensor in tensors.items()}
    policy.load_state_dict(tensors)
    policy.set_training_mode(False)
    return policy


def _blank_policy(weights: Weights) -> Any:
    network, inputs = weights.network, weights.inputs
    seen = observation_space(inputs.layout, inputs.num_players) if inputs.plain else unit_box(inputs.size)
    common: tuple[Any, ...] = (seen, action_space(), lambda _: 0.0)
    if isinstance(network, Suits):
        return SuitPolicy(*common, width=network.width, depth=network.depth)
    settings: dict[str, Any] = {"activation_fn": _ACTIVATIONS[network.activation.lower()]}
    if network.critic is None:
        settings["net_arch"] = network.actor
        return DQNPolicy(*common, **settings)
    settings |= {"net_arch": {"pi": network.actor, "vf": network.critic}, "ortho_init": False}
    return MaskableActorCriticPolicy(*common, **settings)

"""Torch policies made from an SB3 zip, from weights, or from another policy."""

import base64
import contextlib
import copy
import io
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn
from torch.overrides import TorchFunctionMode

from scat_env.envs.spaces import action_space, observation_space, unit_box

from ..utils.pickles import unpickled
from .files import ModelFile
from .inference import STOCK_POLICIES, SUIT_POLICIES
from .policy import SuitPolicy
from .q_policy import SuitQPolicy
from .recurrent_policy import MaskedLstmPolicy
from .weights import ACTIVATIONS, Mlp, Suits, Weights, split_activation

_NEEDED = ("policy_class", "policy_kwargs", "observation_space", "action_space")
LAST_OBSERVATIONS = ("_last_obs", "_last_original_obs")  # as shown, and from before any VecNormalize
_COMPILED = "_orig_mod."  # what torch.compile adds to the names of a module's weights
_ACTIVATIONS = {name.lower(): kind for name, kind in vars(nn).items() if name.lower() in ACTIVATIONS}


def read_model(file: ModelFile) -> tuple[Any, dict[str, Any]]:
    """The policy in an SB3 zip, and those of the model's attributes that tell of its inputs."""
    try:
        data = dict(file.data)
        for key in (*_NEEDED, *LAST_OBSERVATIONS):
            if isinstance(data.get(key), dict) and ":serialized:" in data[key]:
                data[key] = unpickled(base64.b64decode(data[key][":serialized:"]))
        kind, settings, *spaces = (data[key] for key in _NEEDED)
        stored = torch.load(io.BytesIO(file.archive.read("policy.pth")), "cpu", weights_only=True)
        weights = {name.replace(_COMPILED, ""): tensor for name, tensor in stored.items()}
        if kind in STOCK_POLICIES:
            _require_honest_size(kind, settings, weights)
        doubles = all(each.dtype == torch.float64 for each in weights.values() if each.is_floating_point())
        with _building(torch.float64 if doubles and kind not in STOCK_POLICIES else torch.float32):
            policy = kind(*spaces, _no_learning, **settings)
        policy.load_state_dict(weights)
    except Exception as error:  # a damaged archive can fail in any of the libraries that read it
        raise ValueError(f"{file.name} could not be read as an SB3 model: {error}") from error
    policy.eval()
    return policy, data


def _require_honest_size(kind: type, settings: dict[str, Any], weights: dict[str, torch.Tensor]) -> None:
    """Before a network of the claimed size is built: it may be no larger than what the file holds."""
    sized_by_width = issubclass(kind, (*SUIT_POLICIES, MaskedLstmPolicy))  # these ignore `net_arch`
    arch: Any = [] if sized_by_width else settings.get("net_arch") or []
    stacks = [arch.get("pi", []), arch.get("vf", [])] if isinstance(arch, dict) else [arch]
    stacks = [[size for size in stack if isinstance(size, int)] for stack in stacks]
    stacks.append([settings.get("width", 0)] * (1 + min(settings.get("depth", 0), len(weights))))
    held = sum(tensor.numel() for tensor in weights.values())
    longest = max(max(tensor.shape, default=0) for tensor in weights.values())
    for stack in stacks:
        claimed = sum(left * right for left, right in itertools.pairwise(stack))
        if len(stack) > len(weights) or max(stack, default=0) > longest or claimed > held:
            raise ValueError(f"it claims a wider or deeper network than its {held:,} weights make")


def policy_from_weights(weights: Weights) -> Any:
    network, inputs = weights.network, weights.inputs
    seen = observation_space(inputs.layout, inputs.num_players) if inputs.plain else unit_box(inputs.size)
    spaces = seen, action_space(inputs.layout), _no_learning
    with _building(torch.float32):
        if isinstance(network, Suits):
            kind = SuitQPolicy if network.dueling else SuitPolicy
            policy = kind(*spaces, width=network.width, depth=network.depth)
        else:
            policy = _mlp_policy(network, *spaces)
    tensors = {key: torch.tensor(array) for key, array in weights.arrays.items()}
    if isinstance(policy, DQNPolicy):
        tensors |= {key.replace("q_net", "q_net_target", 1): tensor for key, tensor in tensors.items()}
    policy.load_state_dict(tensors)
    return policy.eval()


def _mlp_policy(network: Mlp, *spaces: Any) -> Any:
    policy: Any
    if network.critic is None:
        policy = DQNPolicy(*spaces, net_arch=network.actor)  # type: ignore[misc]
        stacks = [policy.q_net.q_net, policy.q_net_target.q_net]
    else:
        arch = {"pi": network.actor, "vf": network.critic}
        policy = MaskableActorCriticPolicy(*spaces, net_arch=arch, ortho_init=False)  # type: ignore[misc]
        stacks = [policy.mlp_extractor.policy_net, policy.mlp_extractor.value_net]
    for stack in stacks:
        for place, name in zip(range(1, len(stack), 2), itertools.cycle(network.activations), strict=False):
            stack[place] = activation_named(name)
    return policy


def activation_named(text: str) -> nn.Module:
    name, arguments = split_activation(text)
    return _ACTIVATIONS[name](*arguments)


def _no_learning(progress: float) -> float:
    return 0.0


@contextlib.contextmanager
def _building(dtype: torch.dtype) -> Iterator[None]:
    """The default dtype and the global generator belong to the caller."""
    callers = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_default_dtype(callers)


class _Detached(TorchFunctionMode):
    """After an update a policy holds tensors of the loss's graph, which torch refuses to copy."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def copied(policy: Any, memo: dict[int, Any] | None = None) -> Any:
    """`copy.deepcopy`, for a policy at any point of its training."""
    with _Detached():
        return copy.deepcopy(policy, memo)

"""The torch route: the logits and values of any SB3 policy, read in eval mode."""

import contextlib
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from scat_env.arrays import Array
from scat_env.envs.spaces import recorded_layout
from scat_env.observation import LAYOUTS, Layout

from .inputs import Inputs, inputs_of_size
from .policy import MaskedMlpPolicy, SuitPolicy, actor_logits, logits_and_values
from .q_policy import MaskedQPolicy, MaskedQuantilePolicy, SuitQPolicy
from .recurrent_policy import MaskedLstmPolicy, SuitLstmPolicy

ACTOR_CRITICS = (ActorCriticPolicy, MaskableActorCriticPolicy)
SUIT_POLICIES = (SuitPolicy, SuitQPolicy, SuitLstmPolicy)
_MASKING = (MaskableActorCriticPolicy, MaskedQPolicy, MaskedQuantilePolicy, MaskedLstmPolicy)
# These exact classes keep nothing between calls, and choose by their logits. A subclass may differ.
STOCK_POLICIES = (
    *(*ACTOR_CRITICS, *SUIT_POLICIES, *_MASKING),
    *(MaskedMlpPolicy, DQNPolicy, QRDQNPolicy, RecurrentActorCriticPolicy),
)
_ROWS_IN_CACHE = 1024
_VECTOR, _MASK = "observation", "action_mask"  # PettingZoo's keys

_switching = threading.Lock()
_readers: Counter[nn.Module] = Counter()  # by policy, the threads that need it in eval mode
_were_training: dict[nn.Module, list[nn.Module]] = {}


def is_recurrent(policy: Any) -> bool:
    return isinstance(policy, RecurrentActorCriticPolicy)


def is_overridden(owner: Any, *methods: str) -> bool:
    """Whether any of these methods of a model or a policy is not SB3's own."""
    homes = (getattr(getattr(owner, name), "__module__", None) or "" for name in methods)
    return not all(home.startswith(("stable_baselines3.", "sb3_contrib.")) for home in homes)


def vector_in(observation: Any) -> Any:
    """Our vector, or its space, which may be within PettingZoo's dict."""
    in_dict = isinstance(observation, dict | spaces.Dict) and observation.keys() - {_MASK} == {_VECTOR}
    return observation[_VECTOR] if in_dict else observation


def inputs_of(
    policy: Any,
    name: str,
    layout: Layout | None = None,
    frames: int | None = None,
    masked: bool | None = None,
) -> Inputs:
    """The inputs that the policy's spaces show, within what else is known. ValueError if none of ours fit."""
    seen, actions = vector_in(policy.observation_space), policy.action_space
    layouts = [each for each in LAYOUTS.values() if actions == spaces.Discrete(each.num_actions)]
    if not (isinstance(seen, spaces.Box) and layouts):
        raise ValueError(f"{name} was not trained on Scat's own spaces: it maps {seen} to {actions}")
    try:
        known = layout or recorded_layout(seen)
        if known and known not in layouts:
            raise ValueError(f"it has {actions.n} actions, and the layout {known.id} has {known.num_actions}")
        masked = isinstance(policy, _MASKING) or bool(masked)
        return inputs_of_size(math.prod(seen.shape), [known] if known else layouts, frames, masked)
    except ValueError as error:
        raise ValueError(f"{name} cannot be played: {error}") from None


def require_finite_weights(policy: Any, name: str) -> None:
    """A buffer may hold infinity, as attention masks do."""
    spoilt = [key for key, weights in policy.named_parameters() if not weights.isfinite().all()]
    spoilt += [key for key, values in policy.named_buffers() if torch.isnan(values).any()]
    if spoilt:
        raise ValueError(f"{name} has NaN or infinite weights in {spoilt[0]}; its training may have diverged")


@contextlib.contextmanager
def evaluating(policy: Any) -> Iterator[None]:
    """Eval mode without gradients. Each layer gets its own mode back when the last thread has left."""
    with _switching:
        if not _readers[policy] and (training := [each for each in policy.modules() if each.training]):
            _were_training[policy] = training
            _set_modes(policy, [])
        _readers[policy] += 1
    try:
        with torch.no_grad():
            yield
    finally:
        with _switching:
            _readers[policy] -= 1
            if not _readers[policy]:
                del _readers[policy]
                if training := _were_training.pop(policy, []):
                    _set_modes(policy, training)


def _set_modes(policy: Any, training: list[nn.Module]) -> None:
    """Setting the flags is much quicker than asking for a mode, so only a user's own methods are asked."""
    modules = list(policy.modules())
    if is_overridden(policy, "set_training_mode") or any(
        type(each).train is not nn.Module.train for each in modules
    ):
        policy.set_training_mode(policy in training)
    for each in modules:
        vars(each)["training"] = each in training


def logits_of(
    policy: Any,
    rows: Array,
    find_masks: Callable[[], Array],
    state: Array | None,
    masked: bool,
    likeliest: bool,
) -> tuple[Array, Array | None]:
    """The logits of the policy's own actions, and the next state of a recurrent one.

    Where the `likeliest` move is wanted, a subclass's own `predict` has the last word, unless it chooses an
    illegal move and the policy is `masked`.
    """
    with evaluating(policy):
        logits, after = _read(policy, rows, state) if _gives_logits(policy) else (None, None)
        if logits is not None and not (likeliest and is_overridden(policy, "predict", "_predict")):
            return logits, after
        masks = find_masks()
        given: dict[str, Any] = (
            {"action_masks": masks} if isinstance(policy, MaskableActorCriticPolicy) else {}
        )
        given |= {} if state is None else {"state": tuple(state)}
        actions = policy.predict(_observations(policy, rows), deterministic=True, **given)[0]
    chosen = actions.reshape(-1, 1) == np.arange(masks.shape[1])
    if logits is None:
        return np.where(chosen, 0.0, -np.inf), None
    stands = (chosen & (masks | (not masked))).any(axis=1, keepdims=True)
    return np.where(stands & ~chosen & ~np.isnan(logits), -np.inf, logits), after


def values_of(policy: Any, rows: Array) -> Array:
    with evaluating(policy):
        seen = _observations(policy, rows, tensors=True)
        if type(policy) in STOCK_POLICIES:
            return logits_and_values(policy, seen)[1].cpu().numpy()
        return policy.predict_values(seen).flatten().cpu().numpy()


def _gives_logits(policy: Any) -> bool:
    """SB3 has no base class for the policies that give a distribution."""
    return isinstance(policy, DQNPolicy | QRDQNPolicy) or hasattr(policy, "get_distribution")


def _observations(policy: Any, rows: Array, tensors: bool = False) -> Any:
    """The rows in the form that the policy's space has."""
    space = policy.observation_space
    seen: Any = rows.reshape(len(rows), *vector_in(space).shape[:-1], -1)
    seen = torch.from_numpy(seen).to(policy.device) if tensors else seen
    if isinstance(space, spaces.Dict):
        return {key: seen if key == _VECTOR else seen[:, -policy.action_space.n :] for key in space}
    return seen


def _read(policy: Any, rows: Array, state: Array | None) -> tuple[Array, Array | None]:
    if state is None:
        starts = range(0, max(len(rows), 1), _ROWS_IN_CACHE)
        parts = (
            _observations(policy, rows[start : start + _ROWS_IN_CACHE], tensors=True) for start in starts
        )
        return torch.cat([_logits(policy, part) for part in parts]).float().cpu().numpy(), None
    before = torch.from_numpy(state).to(policy.device)
    inputs = _observations(policy, rows, tensors=True), tuple(before), before.new_zeros(len(rows))
    if type(policy) in (MaskedLstmPolicy, SuitLstmPolicy):
        logits, _, after = policy.lstm_actor(*inputs)  # spares a distribution object
    else:
        distribution, after = policy.get_distribution(*inputs)
        logits = distribution.distribution.logits
    return logits.cpu().numpy(), torch.stack(after).cpu().numpy()


def _logits(policy: Any, seen: Any) -> Tensor:
    if isinstance(policy, DQNPolicy):
        return policy.q_net(seen)
    if isinstance(policy, QRDQNPolicy):
        return policy.quantile_net(seen).mean(dim=1)
    if type(policy) not in STOCK_POLICIES:
        return policy.get_distribution(seen).distribution.logits
    return actor_logits(policy, seen)

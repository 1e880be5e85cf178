"""How the logits of each class of SB3 policy are read."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor

from scat_env import NUM_ACTIONS, ViewBatch
from scat_env.arrays import Array

from .mlps import quick_logits
from .policy import MaskedMlpPolicy, SuitPolicy, logits_and_values
from .q_policy import MaskedQPolicy, MaskedQuantilePolicy, SuitQPolicy
from .recurrent_policy import MaskedLstmPolicy, SuitLstmPolicy

ACTOR_CRITICS = (ActorCriticPolicy, MaskableActorCriticPolicy)
SUIT_POLICIES = (SuitPolicy, SuitQPolicy, SuitLstmPolicy)
# These exact classes keep nothing between calls, and can be read by a short cut. A subclass may differ.
STOCK_POLICIES = (
    *ACTOR_CRITICS,
    MaskedMlpPolicy,
    SuitPolicy,
    DQNPolicy,
    MaskedQPolicy,
    SuitQPolicy,
    QRDQNPolicy,
    MaskedQuantilePolicy,
    RecurrentActorCriticPolicy,
    MaskedLstmPolicy,
    SuitLstmPolicy,
)
_ROWS_IN_CACHE = 1024
_CHOOSING_HOOKS = {"predict", "_predict"}


def overrides(policy: Any) -> set[str]:
    """The methods of its stock class that the policy's own classes replace."""
    classes = type(policy).__mro__
    stock = next((each for each in classes if each in STOCK_POLICIES), object)
    own = (each for each in classes if each not in stock.__mro__)
    return {name for each in own for name in vars(each) if callable(getattr(stock, name, None))}


def chooses_for_itself(policy: Any) -> bool:
    """Whether `predict` may give another move than the one with the highest logit."""
    return bool(overrides(policy) & _CHOOSING_HOOKS)


def logits_reader(policy: Any) -> Callable[[Any, Tensor], Tensor] | None:
    """A function from the policy and observations to logits; None if the policy gives only moves."""
    if isinstance(policy, DQNPolicy):
        return _q_values
    if isinstance(policy, QRDQNPolicy):
        return _mean_quantiles
    if type(policy) in STOCK_POLICIES:
        return _actor_logits
    # SB3 has no base class for the policies that give a distribution.
    return _distribution_logits if hasattr(policy, "get_distribution") else None


def as_tensor(policy: Any, array: Array) -> Tensor:
    return torch.from_numpy(array).to(policy.device)


def logits_of(policy: Any, name: str, observations: Array, views: ViewBatch, likeliest: bool) -> Array:
    """For a policy without state. Where the `likeliest` move is wanted, its own `predict` has a say."""
    read = logits_reader(policy)
    if read is None:
        logits = predicted_logits(policy, observations, views.masks())
        if np.isfinite(logits[views.masks()]).sum() < len(views):
            raise ValueError(f"the policy of {name} chose an illegal move")
        return logits
    if (quick := quick_logits(policy, observations)) is not None:
        return quick
    with torch.inference_mode():
        batches = as_tensor(policy, observations).split(_ROWS_IN_CACHE)
        logits = torch.cat([read(policy, rows) for rows in batches]).cpu().numpy()
    if likeliest and chooses_for_itself(policy):
        masks = views.masks()
        return with_own_choices(logits, predicted_logits(policy, observations, masks), masks)
    return logits


def values_of(policy: Any, observations: Array) -> Array:
    with torch.inference_mode():
        if type(policy) in STOCK_POLICIES:
            return logits_and_values(policy, as_tensor(policy, observations))[1].cpu().numpy()
        return policy.predict_values(as_tensor(policy, observations)).flatten().cpu().numpy()


def is_recurrent(policy: Any) -> bool:
    return isinstance(policy, RecurrentActorCriticPolicy)


def predicted_logits(policy: Any, observations: Array, masks: Array, state: Any = None) -> Array:
    """0 for the policy's own deterministic choice, which may be illegal, and -inf for the other actions."""
    observations = observations.reshape(-1, *policy.observation_space.shape)
    given = {"action_masks": masks} if isinstance(policy, MaskableActorCriticPolicy) else {}
    if state is not None:
        given["state"] = state
    actions = policy.predict(observations, deterministic=True, **given)[0].reshape(-1, 1)
    return np.where(actions == np.arange(NUM_ACTIONS), 0.0, -np.inf)


def with_own_choices(logits: Array, predicted: Array, masks: Array) -> Array:
    """A policy's own choice stands where it is legal. One that knows no mask is masked as any other."""
    stands = (np.isfinite(predicted) & masks).any(axis=1, keepdims=True)
    return np.where(stands & ~np.isnan(logits), predicted, logits)


def require_finite_weights(policy: Any, name: str) -> None:
    """A buffer may hold infinity, as attention masks do."""
    spoilt = [key for key, weights in policy.named_parameters() if not weights.isfinite().all()]
    spoilt += [key for key, values in policy.named_buffers() if torch.isnan(values).any()]
    if spoilt:
        raise ValueError(f"{name} has NaN or infinite weights in {spoilt[0]}; its training may have diverged")


def _q_values(policy: Any, observations: Tensor) -> Tensor:
    return policy.q_net(observations)


def _mean_quantiles(policy: Any, observations: Tensor) -> Tensor:
    return policy.quantile_net(observations).mean(dim=1)


def _actor_logits(policy: Any, observations: Tensor) -> Tensor:
    """Without the critic, which in an MLP is half of the work."""
    features = policy.extract_features(observations)
    actors = features if policy.share_features_extractor else features[0]
    return policy.action_net(policy.mlp_extractor.forward_actor(actors))


def _distribution_logits(policy: Any, observations: Tensor) -> Tensor:
    return policy.get_distribution(observations).distribution.logits

"""Actor-critic policies that mask themselves, and one way to read any. Saved models name this module.

An observation ends with its mask, so a network can mask itself under any algorithm.
"""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from scat_env import NUM_ACTIONS
from scat_env.cards import NUM_CARDS

from .features import FEATURES, has_habits
from .features.position import ILLEGAL_LOGIT
from .inputs import FEATURES_KEY, require_features
from .suit_network import SuitNetwork

_NOT_OURS = (
    "this policy reads {} from Scat's own observation, and was given another: one that has been "
    "normalised, rescaled or stacked. Ours already lies in [0, 1], so give VecNormalize norm_obs=False, "
    "and take away any wrapper that changes observations"
)


def legal_in(observations: Tensor, actions: int = NUM_ACTIONS) -> Tensor:
    """Raises ValueError if the observations do not end with a mask."""
    masks = observations[..., -actions:]
    if _cheap_to_read(masks) and not set(masks[0].flatten().tolist()) <= {0, 1}:
        raise ValueError(_NOT_OURS.format("its action mask"))
    return masks > 0


def masked(scores: Tensor, observations: Tensor) -> Tensor:
    """Illegal actions get a finite score, as a finished episode's value is multiplied by zero."""
    return scores.masked_fill(~legal_in(observations, scores.shape[-1]), ILLEGAL_LOGIT)


def require_our_observations(observations: Tensor) -> None:
    """For the suit networks. A wrapper changes every row, so the first is enough to look at."""
    if _cheap_to_read(observations):
        row = observations[0].detach().float().cpu().numpy()
        if (
            not 0 <= row.min() <= row.max() <= 1
            or (row[:NUM_CARDS] % 1).any()
            or (row[-NUM_ACTIONS:] % 1).any()
        ):
            raise ValueError(_NOT_OURS.format("the cards and the action mask"))


def _cheap_to_read(observations: Tensor) -> bool:
    """Reading stalls a GPU, so there only play is checked, which every minibatch has been through."""
    if observations.is_meta or not len(observations) or torch.compiler.is_compiling():
        return False
    return observations.is_cpu or not torch.is_grad_enabled()


def record_features(space: spaces.Space, actions: spaces.Space) -> None:
    """SB3 saves a model's observation space, so a suit policy's features are noted, and checked, on that."""
    if actions != spaces.Discrete(NUM_ACTIONS):
        raise ValueError(
            'a suit network reads the encoding "cards", which the -v0 envs give; use an MLP here'
        )
    require_features(vars(space).setdefault(FEATURES_KEY, FEATURES))


class _AnyActorCritic(MaskableActorCriticPolicy):
    """PPO and A2C pass `use_sde`, which is for continuous actions, where MaskablePPO does not."""

    def __init__(self, *args: Any, use_sde: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)


class MaskedMlpPolicy(_AnyActorCritic):
    """SB3's `MlpPolicy`, for algorithms that pass no mask."""

    # SB3's distribution objects would take longer than the network itself.
    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        logits, values = self._outputs(obs)
        if deterministic:
            actions = logits.argmax(dim=1, keepdim=True)
        else:
            below = logits.softmax(dim=1).cumsum(dim=1)
            drawn = torch.rand_like(values) * below[:, -1:]
            actions = torch.searchsorted(below, drawn, right=True).clamp(max=logits.shape[1] - 1)  # for NaN
        return actions.squeeze(1), values, logits.log_softmax(dim=1).gather(1, actions).squeeze(1)

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> Any:
        logits, values = self._outputs(obs)
        log_probs = logits.log_softmax(dim=1)
        entropy = -(logits.softmax(dim=1) * log_probs).sum(dim=1)
        return values, log_probs.gather(1, actions.long().reshape(-1, 1)).squeeze(1), entropy

    def _outputs(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = logits_and_values(self, observations)
        return masked(logits, observations), values[:, None]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return super().get_distribution(obs, legal_in(obs, self.action_net.out_features))  # type: ignore[arg-type]


class SuitPolicy(_AnyActorCritic):
    """A policy for MaskablePPO, PPO and A2C that shares weights across suits and rivals.

    It reads the mask from the observation, so it plays legally even where no mask is passed. Set its
    arguments through the algorithm's `policy_kwargs`.

    Args:
        width: The units in a hidden layer.
        depth: The hidden layers after the first.
    """

    compiles = True

    def __init__(self, *args: Any, width: int = 128, depth: int = 1, **kwargs: Any) -> None:
        self.width, self.depth = width, depth
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        record_features(self.observation_space, self.action_space)
        habits = has_habits(self.features_dim)
        self.mlp_extractor = SuitNetwork(self.width, self.depth, habits)  # type: ignore[assignment]
        self.mlp_extractor.register_forward_pre_hook(_check_observations)
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        settings: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "width": self.width, "depth": self.depth}


def _check_observations(network: nn.Module, arguments: tuple[Tensor]) -> None:
    require_our_observations(*arguments)


def suit_parameters(policy: Any) -> dict[str, nn.Parameter] | None:
    """A suit network's parameters by name, if the compiled passes can stand in for its policy. Else None.

    They can where the policy and all its layers have their stock classes, in float32 on the CPU.
    """
    stock = (FlattenExtractor, nn.Flatten, nn.Identity, nn.Linear, nn.ModuleList, nn.Sequential)
    modules = list(policy.modules())
    networks = [each for each in modules if type(each) is SuitNetwork]  # a Q-network comes before its target
    if not networks or not all(type(each) in stock or vars(type(each)).get("compiles") for each in modules):
        return None
    parameters = dict(networks[0].named_parameters())
    return (
        parameters
        if all(each.is_cpu and each.dtype == torch.float32 for each in parameters.values())
        else None
    )


def logits_and_values(policy: Any, observations: Tensor) -> tuple[Tensor, Tensor]:
    """An actor-critic policy's raw outputs, without SB3's distribution objects. Logits may be unmasked."""
    features = policy.extract_features(observations)
    if policy.share_features_extractor:
        actor, critic = policy.mlp_extractor(features)
    else:
        actor = policy.mlp_extractor.forward_actor(features[0])
        critic = policy.mlp_extractor.forward_critic(features[1])
    return policy.action_net(actor), policy.value_net(critic).squeeze(-1)


def actor_logits(policy: Any, observations: Tensor) -> Tensor:
    """The logits alone. In an MLP the critic would be half of the work."""
    features = policy.extract_features(observations)
    actors = features if policy.share_features_extractor else features[0]
    return policy.action_net(policy.mlp_extractor.forward_actor(actors))

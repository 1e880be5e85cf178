"""An observation ends with its mask, so a network can mask itself under any algorithm."""

import torch
from gymnasium import spaces
from torch import Tensor

from scat_env import NUM_ACTIONS
from scat_env.cards import NUM_CARDS

from .features import FEATURES
from .features.position import ILLEGAL_LOGIT
from .inputs import FEATURES_KEY, require_features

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
    require_features(vars(space).setdefault(FEATURES_KEY, FEATURES.id))

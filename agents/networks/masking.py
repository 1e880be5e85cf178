"""An observation ends with its mask, so a network can mask itself under any algorithm."""

from torch import Tensor

from scat_env import NUM_ACTIONS

from .features.position import ILLEGAL_LOGIT


def legal_in(observations: Tensor) -> Tensor:
    return observations[..., -NUM_ACTIONS:] > 0


def masked(scores: Tensor, observations: Tensor) -> Tensor:
    """Illegal actions get a finite score, as a finished episode's value is multiplied by zero."""
    return scores.masked_fill(~legal_in(observations), ILLEGAL_LOGIT)

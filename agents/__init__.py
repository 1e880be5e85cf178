"""Agents for Scat: scripted opponents, trained networks, and the means to train and evaluate them."""

from typing import TYPE_CHECKING, Any

from .base import Agent
from .logits import PolicyAgent
from .mixture import Mixture
from .registry import load

if TYPE_CHECKING:
    from .search import sample_state, sample_states
    from .training import train

__all__ = ["Agent", "Mixture", "PolicyAgent", "load", "sample_state", "sample_states", "train"]


def __getattr__(name: str) -> Any:
    """Imports the sampler and the trainer on first use, as an env with scripted rivals needs none of it."""
    if name in ("sample_state", "sample_states"):
        from . import search

        return getattr(search, name)
    if name == "train":
        from .training import train

        return train
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

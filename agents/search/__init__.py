"""Search over the hidden cards: the `search` agent, and the sampler that it stands on."""

from .agent import SearchAgent
from .worlds import sample_state, sample_states

__all__ = ["SearchAgent", "sample_state", "sample_states"]

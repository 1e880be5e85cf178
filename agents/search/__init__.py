"""Search over the hidden cards: determinization, local best response, and the agent `search`."""

from .agent import SearchAgent
from .determinization import sample_state, sample_states

__all__ = ["SearchAgent", "sample_state", "sample_states"]

"""Agents for Scat: scripted opponents, trained networks, and the means to train and evaluate them."""

from .base import Agent
from .logits import PolicyAgent
from .mixture import Mixture
from .registry import load
from .search import sample_state, sample_states

__all__ = ["Agent", "Mixture", "PolicyAgent", "load", "sample_state", "sample_states"]

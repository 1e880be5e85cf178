"""Scripted opponents."""

from collections.abc import Callable

from ..base import Agent
from .expert import CautiousAgent, ExpertAgent, RecklessAgent
from .simple import GreedyAgent, RandomAgent

__all__ = ["CautiousAgent", "ExpertAgent", "GreedyAgent", "RandomAgent", "RecklessAgent"]

BY_NAME: dict[str, Callable[..., Agent]] = {
    "random": RandomAgent,
    "greedy": GreedyAgent,
    "expert": ExpertAgent,
    "cautious": CautiousAgent,
    "reckless": RecklessAgent,
}

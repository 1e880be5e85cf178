"""Scripted opponents."""

from collections.abc import Callable
from typing import Any

from .expert import CautiousAgent, ExpertAgent, RecklessAgent
from .simple import GreedyAgent, RandomAgent
from .styles import CounterAgent, SwitcherAgent

__all__ = [
    "CautiousAgent",
    "CounterAgent",
    "ExpertAgent",
    "GreedyAgent",
    "RandomAgent",
    "RecklessAgent",
    "SwitcherAgent",
]

BY_NAME: dict[str, Callable[..., Any]] = {
    "random": RandomAgent,
    "greedy": GreedyAgent,
    "expert": ExpertAgent,
    "cautious": CautiousAgent,
    "reckless": RecklessAgent,
    "switcher": SwitcherAgent,
    "counter": CounterAgent,
}

"""Scripted opponents."""

from collections.abc import Callable

from ..base import Agent
from .simple import GreedyAgent, RandomAgent

__all__ = ["GreedyAgent", "RandomAgent"]

BY_NAME: dict[str, Callable[..., Agent]] = {"random": RandomAgent, "greedy": GreedyAgent}

"""Measures agents against each other."""

from .comparison import Comparison, compare
from .results import Result, evaluate, replay_game

__all__ = ["Comparison", "Result", "compare", "evaluate", "replay_game"]

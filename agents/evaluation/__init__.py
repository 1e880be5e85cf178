"""Measures agents against each other."""

from .results import Result, evaluate, replay_game

__all__ = ["Result", "evaluate", "replay_game"]

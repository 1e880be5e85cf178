"""Measures agents against each other."""

from .results import Result, evaluate

__all__ = ["Result", "evaluate"]

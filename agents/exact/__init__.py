"""Exact answers for small two-player games. docs/exploitability.md is the manual."""

from .cfr import solve
from .nash import NashAgent, Solution
from .response import BestResponse, best_response, exploitability

__all__ = ["BestResponse", "NashAgent", "Solution", "best_response", "exploitability", "solve"]

"""Agents for Scat: scripted opponents, trained networks, and the means to train and evaluate them."""

import importlib
from typing import TYPE_CHECKING, Any

from .base import Agent, Mixture, PolicyAgent
from .registry import load

if TYPE_CHECKING:
    from .benchmark.sweep import run_benchmark
    from .search import sample_state, sample_states
    from .training import train

__all__ = [
    "Agent",
    "Mixture",
    "PolicyAgent",
    "load",
    "run_benchmark",
    "sample_state",
    "sample_states",
    "train",
]

# By name, the module that is imported when it is first used. An env with shipped rivals needs none of them.
_LAZY = {
    "run_benchmark": ".benchmark.sweep",
    "sample_state": ".search",
    "sample_states": ".search",
    "train": ".training",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)

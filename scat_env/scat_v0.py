"""Scat for PettingZoo, version 0. docs/environment.md describes it."""

from typing import Any

from .fronts.aec import ForfeitingScatAEC, ScatAEC

__all__ = ["env", "raw_env"]


def env(**options: Any) -> ScatAEC:
    """The game in which an illegal move forfeits."""
    return ForfeitingScatAEC(**options)


def raw_env(**options: Any) -> ScatAEC:
    """The game in which an illegal move raises ValueError."""
    return ScatAEC(**options)

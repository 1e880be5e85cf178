"""Scat for PettingZoo, version 0. docs/environment.md describes it."""

from typing import Any

from .envs.aec import ForfeitingScatAEC, ScatAEC

__all__ = ["env", "raw_env"]


def env(**options: Any) -> ScatAEC:
    """Make the game for PettingZoo, where an illegal move forfeits it.

    Args:
        **options: The fields of `Rules`, and `rules`, `encoding`, `memory`, `render_mode` and `render_seat`.

    Returns:
        An `AECEnv` with the agents `player_0`, `player_1` and so on.
    """
    return ForfeitingScatAEC(**options)


def raw_env(**options: Any) -> ScatAEC:
    """Return the game that `env` does, with the same `options`, but an illegal move raises ValueError."""
    return ScatAEC(**options)

"""Scat for PettingZoo, version 1: as `scat_v0`, but with the `"sorted"` encoding unless told otherwise."""

from typing import Any

from .envs.aec import ForfeitingScatAEC, ScatAEC

__all__ = ["env", "raw_env"]


def env(*, encoding: str = "sorted", **options: Any) -> ScatAEC:
    """Make the game for PettingZoo, where an illegal move forfeits it.

    Args:
        encoding: `"sorted"` or `"cards"`.
        **options: The fields of `Rules`, and `rules`, `memory`, `render_mode` and `render_seat`.

    Returns:
        An `AECEnv` with the agents `player_0`, `player_1` and so on.
    """
    return ForfeitingScatAEC(encoding=encoding, **options)


def raw_env(*, encoding: str = "sorted", **options: Any) -> ScatAEC:
    """Return `env`'s game for this `encoding` and `options`, but an illegal move raises ValueError."""
    return ScatAEC(encoding=encoding, **options)

"""The spaces that all the envs share."""

from dataclasses import asdict
from typing import Any

import numpy as np
from gymnasium import spaces

from ..observation import STANDARD, Layout, layout_named
from ..rules import Rules, rules_from

_LAYOUT_ID, _RULES = "scat_layout", "scat_rules"


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


def action_space(layout: Layout = STANDARD, rules: Rules | None = None) -> spaces.Discrete:
    """The space carries the rules into any model that SB3 saves, even under a wrapper of observations."""
    space: spaces.Discrete = spaces.Discrete(layout.num_actions)
    if rules:
        vars(space)[_RULES] = asdict(rules)
    return space


def recorded_rules(space: spaces.Space[Any]) -> Rules | None:
    """The rules of the env that has this action space; None for any other space."""
    return rules_from(vars(space)[_RULES]) if _RULES in vars(space) else None


def observation_space(layout: Layout, num_players: int, compact: bool = False) -> spaces.Box:
    """The space carries its layout's id, which SB3 then saves in any model that is trained on it."""
    if compact:
        return spaces.Box(0, 255, (layout.compact_size(num_players),), np.uint8)
    box = unit_box(layout.size(num_players))
    vars(box)[_LAYOUT_ID] = layout.id
    return box


def recorded_layout(space: spaces.Space[Any]) -> Layout | None:
    """The layout that `observation_space` made this space for; None for any other space.

    Raises ValueError for a space of compact observations, whose length may pass for that of another table.
    """
    if space.dtype == np.uint8:
        raise ValueError(
            "it was trained on uint8 observations, as compact=True gives, and agents are shown floats; "
            "train it on those that scat_env.expand_observations makes"
        )
    return layout_named(vars(space)[_LAYOUT_ID]) if _LAYOUT_ID in vars(space) else None

"""The spaces that all fronts share."""

import numpy as np
from gymnasium import spaces

from ..cards import NUM_ACTIONS


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


def action_space() -> spaces.Discrete:
    return spaces.Discrete(NUM_ACTIONS)

"""Our one use of Gymnasium's private names. tests/env/test_conventions.py fails if it changes."""

import copy

import numpy as np
from gymnasium import spaces


def boxes_like(single: spaces.Box, count: int) -> spaces.Box:
    """As `batch_space`, which would spend more memory on the bounds than the tables take."""
    box = copy.deepcopy(single)
    box._shape = (count, *single.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(box, bound, np.broadcast_to(getattr(box, bound), box.shape))
    return box

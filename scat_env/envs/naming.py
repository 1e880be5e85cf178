"""The infos that say who the learner's opponents are."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..runtime.tables import Tables


def opponent_arrays(tables: Tables) -> dict[str, Array]:
    """`[table, seat - 1]`: each opponent's name, and its place in `tables.names`."""
    places = tables.seated()[:, 1:]
    return {"opponents": np.array(tables.names, object)[places], "opponent_ids": places}


def opponent_infos(tables: Tables) -> list[dict[str, Any]]:
    """The same, as one info for each table."""
    names, places = opponent_arrays(tables).values()
    return [{"opponents": own, "opponent_ids": ids} for own, ids in zip(names, places, strict=True)]

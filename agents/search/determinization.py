"""Whole games that fit a view, drawn from the belief."""

from typing import Any

import numpy as np

from scat_env import Game, View
from scat_env.checks import whole_number
from scat_env.runtime.game import game_at

from ..beliefs.filter import HandFilter, as_model
from ..beliefs.posterior import MAX_SAMPLES, belief_from, require_view
from ..beliefs.rollouts import table_keys, tables_with

_BY_THE_RULES = HandFilter()  # shared, as a search samples one view many times
_FEWEST_SAMPLES = 64  # with several rivals, fewer would be biased toward the hands that are dealt first


def sample_state(view: View, rng: np.random.Generator, model: Any = None) -> Game:
    """Deal at random the cards that a seat cannot see.

    Args:
        view: What the seat knows.
        rng: The source of chance.
        model: A `RivalModel`, or an agent or spec to make one of. A deal is then as likely as the belief
            says. Without one, every order of the deck that the rules allow is equally likely.

    Returns:
        A game that gives the seat exactly this view, and can be played on.
    """
    return sample_states(view, rng, 1, model)[0]


def sample_states(view: View, rng: np.random.Generator, count: int, model: Any = None) -> list[Game]:
    """Return `count` games as `sample_state(view, rng, model)` would, for little more than one costs."""
    require_view(view)
    count = whole_number("count", count, 1, MAX_SAMPLES)
    weigher = _BY_THE_RULES if model is None else as_model(model)
    belief = belief_from(view, weigher, max(count, _FEWEST_SAMPLES), rng)
    rows = rng.choice(len(belief.deals), count, replace=belief.exact, p=belief.chances)
    tables, logs = tables_with(view, belief.deals[rows], table_keys(count, rng))
    return [game_at(view.rules, tables, logs, row) for row in range(count)]

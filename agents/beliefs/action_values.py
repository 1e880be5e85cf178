"""Each legal move's value in lives, by search over the beliefs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from scat_env import View
from scat_env.arrays import Array
from scat_env.checks import whole_number

from .endgame import is_small, solve_endgame
from .filter import RivalModel, as_model
from .posterior import SAMPLES, Belief, belief_from, require_view
from .rollouts import roll_out

MAX_BUDGET = 1_000_000


@dataclass(frozen=True, eq=False)
class MoveValues:
    """What each legal move is worth to the seat that is to move.

    Attributes:
        moves: The legal actions. The arrays are in this order.
        values: The mean reward in lives for the present hand.
        errors: The values' standard errors.
        gap_errors: Those of each move's distance from the best, which was tried on the same cards.
        exact: Whether the rest of the hand was enumerated, with this seat playing it perfectly.
        belief: The belief that was searched.
    """

    moves: tuple[int, ...]
    values: Array
    errors: Array
    gap_errors: Array
    exact: bool
    belief: Belief

    @property
    def best(self) -> int:
        """The action of the highest value."""
        return self.moves[int(self.values.argmax())]


@overload
def move_values(
    views: View, model: Any = ..., policy: Any = ..., *, budget: int = ..., seed: int = ...
) -> MoveValues: ...
@overload
def move_values(
    views: Iterable[View], model: Any = ..., policy: Any = ..., *, budget: int = ..., seed: int = ...
) -> list[MoveValues]: ...
def move_values(
    views: Any, model: Any = "grandmaster", policy: Any = None, *, budget: int = 500, seed: int = 0
) -> Any:
    """Return the MoveValues for a view of the seat to move, or a list of them for many `views`.

    The rivals play like `model`: a RivalModel, or an agent or spec to make one of. Each move is played out
    `budget` times, with the agent `policy` in this seat, or else the model's. Where little of a heads-up
    hand is left, all of it is enumerated instead. `seed` fixes the samples.
    Raises ValueError for a seat that is not to move.
    """
    budget, seed = whole_number("budget", budget, 2, MAX_BUDGET), whole_number("seed", seed, 0)
    many = isinstance(views, Iterable) and not isinstance(views, str)
    listed = list(views) if many else [views]
    for view in listed:
        require_view(view)
        if view.seat != view.to_move:
            raise ValueError(f"seat {view.seat} is not to move, so it has no moves to value")
    rival = as_model(model)
    own = rival if policy is None else as_model(policy)
    found = [
        _values_at(view, own, rival, budget, np.random.default_rng([seed, place]))
        for place, view in enumerate(listed)
    ]
    return found if many else found[0]


def _values_at(
    view: View, own: RivalModel, rival: RivalModel, budget: int, rng: np.random.Generator
) -> MoveValues:
    moves, players = view.legal_actions, (own.player(view.rules), rival.player(view.rules))
    belief = belief_from(view, rival, max(budget, SAMPLES), rng)
    if is_small(belief):
        values = solve_endgame(belief, *players).best
        return MoveValues(moves, values, np.zeros(len(moves)), np.zeros(len(moves)), True, belief)
    returns = roll_out(view, belief.sample(budget, rng), np.array(moves), *players, rng)
    values = returns.mean(axis=1)
    return MoveValues(
        moves, values, _errors(returns), _errors(returns - returns[values.argmax()]), False, belief
    )


def _errors(samples: Array) -> Array:
    return samples.std(axis=1, ddof=1) / np.sqrt(samples.shape[1])

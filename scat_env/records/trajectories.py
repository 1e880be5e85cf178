"""A record as one seat's observations, actions and rewards."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cards import PASS
from ..checks import whole_number
from ..observation import Memory, memory_asked
from ..runtime.game import final_view
from ..runtime.view import View, ViewBatch
from .model import Record
from .replaying import replay


class Trajectory(NamedTuple):
    """A row for each of a seat's moves, as the Gymnasium env would give it to a learner in that seat.

    Attributes:
        observations: The vector before the move.
        masks: The legal actions before it.
        actions: The action's number.
        rewards: What the seat was paid from then until its next move.
        next_observations: The vector at its next move, or at the end.
        terminated: Whether the game ended, or the seat went out.
    """

    observations: Array
    masks: Array
    actions: Array
    rewards: Array
    next_observations: Array
    terminated: Array


def trajectory(record: Record, seat: int, *, memory: Memory | None = None) -> Trajectory:
    """Give one seat's side of a game, for imitation and offline RL.

    Args:
        record: The game. If it was broken off, a last move whose outcome the seat never saw is left out.
        seat: Whose moves to give.
        memory: The env option that the observations should follow. None is the env's default.

    Returns:
        Arrays with a row for each move of that seat.
    """
    seat = whole_number("seat", seat, 0, record.rules.num_players - 1)
    views: list[View] = []
    actions: list[int] = []
    returns: list[float] = []  # so far, at each view
    ended = False
    for game, move, ends_hand in replay(record):
        if move is not None and move.seat == seat:
            actions.append(move.action)
        if ended or (ends_hand and game.to_move is not None):
            continue
        ended = game.to_move is None or not game.cards[seat]
        if ended or game.to_move == seat:
            views.append(final_view(game, seat) if ended else game.view(seat))
            returns.append(game.returns[seat])
    if ended and not actions:  # decided before the seat's first move, so a forced pass is paid
        views, actions, returns = views * 2, [PASS], returns * 2
    steps = max(len(views) - 1, 0)
    batch = ViewBatch.of(views or [game.view(seat)])
    observations = batch.observations(memory_asked(memory, record.rules))
    return Trajectory(
        observations=observations[:steps].copy(),
        masks=batch.masks()[:steps],
        actions=np.array(actions[:steps], np.int64),
        rewards=np.diff([0.0, *returns[1:]]),  # what is due before the first move is paid with it
        next_observations=observations[1:],
        terminated=(np.arange(steps) == steps - 1) & ended,
    )

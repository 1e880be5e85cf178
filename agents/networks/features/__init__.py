"""Works an observation into what a player would reason about, the same for every suit and every rival.

Saved weights depend on each number here and on its place, so a change makes a new version of `FEATURES`.
"""

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from scat_env.arrays import Array
from scat_env.observation import LAST_HAND, NO_MEMORY, STANDARD, Layout

from .descriptors import RIVAL_SIZE, SUIT_SIZE
from .habits import HABITS_SIZE, describe_habits
from .position import (
    ACTIONS,
    CHOICE_SIZE,
    DISCARDS,
    MOVING,
    PRIORS,
    RIVALS,
    STAKES,
    STAKES_SIZE,
    SUITS,
    TABLE_SIZE,
    describe_positions,
    row_size,
)

if TYPE_CHECKING:
    import torch


FEATURES = "suits-v0"  # the name and the version, as model files record them
READABLE_LAYOUTS = (STANDARD, NO_MEMORY, LAST_HAND)  # pieces that a smaller layout lacks are 0


class Features(NamedTuple):
    table: "torch.Tensor"  # [batch, feature]
    stakes: "torch.Tensor"  # [batch, feature]: what is played for, whatever the cards
    suits: "torch.Tensor"  # [suit, batch, feature]
    rivals: "torch.Tensor"  # [rival, batch, feature]; zeros for those who are out
    discards: "torch.Tensor"  # [choice, batch, feature]; zeros unless a card must go
    priors: "torch.Tensor"  # [choice, batch]: logits before learning
    actions: "torch.Tensor"  # [choice, batch]; NUM_ACTIONS where there is no such choice
    moving: "torch.Tensor"  # [batch]: 1 where the choices are moves, 0 where they are discards
    habits: "torch.Tensor"  # [batch, feature]; of no width unless the layout has a past


@functools.cache
def table_shape(width: int) -> tuple[int, Layout]:
    """The number of players and the layout that give observations of this length."""
    for layout in READABLE_LAYOUTS:
        if players := layout.players_for(width):
            return players, layout
    raise ValueError(
        f"a suit network cannot read observations of length {width}; "
        "it reads those of a Scat environment with memory=True, False or 'last-hand'"
    )


def has_habits(width: int) -> bool:
    """Whether observations of this length tell of earlier hands."""
    return LAST_HAND.players_for(width) is not None


def feature_rows(observations: Array, out: Array | None = None) -> Array:
    """For each observation its features in one row, as `position` lays them out, and then any habits."""
    players, layout = table_shape(observations.shape[1])
    past, observations = layout.past_size(players), np.require(observations, np.float32, ["C", "W"])
    width = row_size(players) + (HABITS_SIZE if past else 0)
    rows = np.empty((len(observations), width), np.float32) if out is None else out
    describe_positions(observations, past, players, layout != NO_MEMORY, rows)
    if past:
        describe_habits(observations, players, rows)
    return rows


def features_of(observations: "torch.Tensor") -> Features:
    import torch  # only here, so that compiled networks play without it

    rows = feature_rows(observations.detach().cpu().numpy())
    return features_in(torch.from_numpy(rows).to(observations.device))


def features_in(rows: "torch.Tensor") -> Features:
    def groups(first: int, stop: int, size: int) -> "torch.Tensor":
        return rows[:, first:stop].unflatten(1, (-1, size)).transpose(0, 1).contiguous()

    habits = rows.shape[1] - (HABITS_SIZE if (rows.shape[1] - RIVALS) % RIVAL_SIZE else 0)
    return Features(
        table=rows[:, :TABLE_SIZE],
        stakes=rows[:, STAKES : STAKES + STAKES_SIZE],
        suits=groups(SUITS, RIVALS, SUIT_SIZE),
        rivals=groups(RIVALS, habits, RIVAL_SIZE),
        discards=groups(DISCARDS, SUITS, CHOICE_SIZE),
        priors=rows[:, PRIORS:ACTIONS].T.contiguous(),
        actions=rows[:, ACTIONS:DISCARDS].T.long().contiguous(),
        moving=rows[:, MOVING].contiguous(),
        habits=rows[:, habits:],
    )

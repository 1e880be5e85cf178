"""Reads from Python what `engine/past.py` keeps in a log row."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..engine.state import LOSS, PAST, TALLY, past_start
from ..rules import Rules


class Past(NamedTuple):
    last: Any  # a PAST struct
    tallies: Array
    last_actions: bytes


def read_past(rules: Rules, past: bytes) -> Past:
    """`past` is a log row from `past_start` on."""
    last = np.frombuffer(past, PAST, 1)[0]
    tallies = np.frombuffer(past, TALLY, rules.num_players, PAST.itemsize)
    start = PAST.itemsize + tallies.nbytes
    return Past(last, tallies, past[start : start + last["logged"]])


def rewards_by_hand(rules: Rules, logs: Array, seats: Array) -> Array:
    """`[table, hand]` is what that hand of a series paid the table's seat in `seats`; 0 until it ends."""
    start = 2 * past_start(rules) + PAST.itemsize + rules.num_players * TALLY.itemsize
    losses = logs[:, start : start + (rules.hands or 0) * LOSS.itemsize].copy().view(LOSS)
    own = losses["losers"] >> seats[:, None] & 1
    others = sum(losses["losers"] >> seat & 1 for seat in range(rules.num_players)) - own
    return losses["lives"] * (others / (rules.num_players - 1) - own)

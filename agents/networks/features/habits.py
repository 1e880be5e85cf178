"""The rivals' habits over the episode, for a suit network that reads the last-hand layout.

A habit is scaled by how much of it has been seen, so all of these are 0 before the first showdown.
"""

from typing import NamedTuple

from scat_env.arrays import Array
from scat_env.observation import KNOCK_SCORE_BANDS, KNOCK_TURN_BANDS
from scat_env.rules import MAX_SCORE
from scat_env.surface import PAST_AT, PAST_SEAT_SIZE, kernel, rule

from .pointers import Pointer, add, at, clear


class Habits(NamedTuple):
    """These follow the shares of its knocks by score and by turn, and steps of its lowest knock."""

    hands_seen: float
    knocks_seen: float
    has_knocked: bool
    knock_rate: float
    failed_knock_rate: float
    mean_knock: float
    mean_knock_above_27: float
    mean_knock_below_23: float
    lowest_knock: float
    mean_above_lowest: float
    mean_other_score: float
    take_rate: float
    high_throw_rate: float
    loss_rate: float
    # The last hand alone, which shows a change of style sooner.
    last_knocked: float
    last_knock_score: float
    last_other_score: float
    last_turns: float


_SCORE_BANDS, _TURN_BANDS = len(KNOCK_SCORE_BANDS), len(KNOCK_TURN_BANDS)
_LOWEST_STEP, _STEPS = 16, 15
_STEPS_AT = _SCORE_BANDS + _TURN_BANDS
_NAMED_AT = _STEPS_AT + _STEPS
HABITS_SIZE = _NAMED_AT + len(Habits._fields)


@rule
def _describe_rival(out: Pointer, weight: float, seat: Pointer, hands: float) -> None:
    knocks, mean = seat[PAST_AT.knocks], seat[PAST_AT.mean_knock] * float(MAX_SCORE)
    lowest = seat[PAST_AT.lowest_knock] * float(MAX_SCORE)
    for band in range(_SCORE_BANDS):
        out[band] += weight * knocks * 3 * (seat[PAST_AT.knocks_by_score + band] - 1 / _SCORE_BANDS)
    for band in range(_TURN_BANDS):
        out[_SCORE_BANDS + band] += weight * hands * 6 * (seat[PAST_AT.knocks_by_turn + band] - 0.1)
    for step in range(_STEPS):
        out[_STEPS_AT + step] += weight * knocks * ((lowest + 0.25 >= _LOWEST_STEP + step) - 0.5)
    knocked, last_score = seat[PAST_AT.last_knocker], seat[PAST_AT.last_score] * float(MAX_SCORE)
    features = Habits(
        hands_seen=hands,
        knocks_seen=knocks,
        has_knocked=knocks > 0,
        knock_rate=hands * 5 * (seat[PAST_AT.knock_rate] - 0.4),
        failed_knock_rate=knocks * 5 * (seat[PAST_AT.failed_knock_rate] - 0.2),
        mean_knock=knocks * (mean - 25) / 2.5,
        mean_knock_above_27=knocks * max(mean - 27, 0.0),
        mean_knock_below_23=knocks * max(23 - mean, 0.0) / 2,
        lowest_knock=knocks * (lowest - 22) / 5,
        mean_above_lowest=knocks * (mean - lowest - 4) / 3,
        mean_other_score=hands * (seat[PAST_AT.mean_other_score] * float(MAX_SCORE) - 22) / 3,
        take_rate=hands * 10 * (seat[PAST_AT.take_rate] - 0.25),
        high_throw_rate=hands * 10 * (seat[PAST_AT.high_throw_rate] - 0.2),
        loss_rate=hands * 5 * (seat[PAST_AT.loss_rate] - 0.3),
        last_knocked=knocked / 2,
        last_knock_score=knocked * (last_score - 25) / 8,
        last_other_score=(last_score > 0) * (1 - knocked) * (last_score - 22) / 12,
        last_turns=seat[PAST_AT.last_turns],
    )
    add(at(out, _NAMED_AT), weight, features)


@kernel
def describe_habits(observations: Array, players: int, rows: Array) -> None:
    """End each row with the mean of the rivals' habits."""
    for row in range(len(observations)):
        past, out = at(observations[row], 0), at(rows[row], rows.shape[1] - HABITS_SIZE)
        clear(out, HABITS_SIZE)
        hands = past[players * PAST_SEAT_SIZE + PAST_AT.hands]
        for place in range(1, players):
            _describe_rival(out, 1 / (players - 1), at(past, place * PAST_SEAT_SIZE), hands)

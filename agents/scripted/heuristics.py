"""The expert's weights, and what they make of the rivals' moves. Strengths are in points."""

from typing import Any

import numpy as np
from numba import from_dtype
from numba.extending import intrinsic

from scat_env.arrays import Array
from scat_env.cards import NUM_RANKS, NUM_SUITS
from scat_env.rules import MAX_PLAYERS, MAX_SCORE
from scat_env.surface import (
    HALVES_PER_POINT,
    NO_CARD,
    Struct,
    as_int,
    card_points,
    count_bits,
    left_of,
    ranks_in,
    rule,
    shared_rule,
    struct,
    suit_best,
    suit_score,
    suit_total,
)

from .tuned import TABLE_SIZES, TUNED

NAMES = tuple(TUNED)
_WEIGHTS = from_dtype(struct(**dict.fromkeys(NAMES, "f8")))
# Features are measured from a typical value, so that a weight can be tuned without moving the rest.
_TYPICAL_CARD = 7
_TYPICAL_SUIT = 70  # unseen points
_TEN = 10
_ACE = 11
_GIFT_OF_THIRTY_ONE = 30.0


@rule
def progress(turns: int) -> float:
    """Rises from 0 toward 1 as a hand does: fast at first."""
    return turns / (turns + 3)


@rule
def _strength(weights: Struct, rival: Struct, unseen: int) -> float:
    """How far a rival has come since the deal."""
    turns = as_int(rival.draws + rival.takes)
    if rival.threw_last == NO_CARD:
        return weights.rival_unmoved
    strength = weights.rival_progress * progress(turns) + weights.rival_turns * min(turns, 12)
    thrown = card_points(as_int(rival.threw_last))
    if rival.took_last:
        strength += weights.rival_just_took + weights.rival_swapped_out * (thrown - _TYPICAL_CARD)
    else:
        strength += weights.rival_threw * (thrown - _TYPICAL_CARD) + weights.rival_threw_ace * (
            thrown == _ACE
        )
    refused = 0
    for suit in range(NUM_SUITS):
        refused += suit_best(rival.passed, suit)
    strength += weights.rival_passed * (refused / turns - _TYPICAL_CARD)
    if rival.took:
        known = suit_score(rival.took) // HALVES_PER_POINT
        strength += weights.rival_took + weights.rival_known * (known - _TEN)
        strength += weights.rival_known_pair * (known > _ACE)
        for suit in range(NUM_SUITS):
            if suit_total(rival.took, suit) == known:
                strength += weights.rival_outs * (suit_total(unseen, suit) - _TYPICAL_SUIT)
                # Whoever throws from the suit that they collect has three better ones.
                strength += weights.rival_full_suit * (ranks_in(rival.threw, suit) != 0)
    return strength


@rule
def table_strength(weights: Struct, public: Struct, seat: int, unseen: int) -> float:
    """Between the rivals' mean strength and the weakest's, who is the one to stay ahead of."""
    weakest, total = float(MAX_SCORE), 0.0
    other = left_of(public, seat)
    while other != seat:
        strength = _strength(weights, public.seats[other], unseen)
        if other == public.knocker:
            strength += weights.rival_knocked
        weakest, total = min(weakest, strength), total + strength
        other = left_of(public, other)
    mean = total / (count_bits(public.in_game) - 1)
    return mean + weights.rival_weakest * (weakest - mean)


@shared_rule
def gift(weights: Struct, rival: Struct, card: int) -> float:
    """What it costs to leave this card on the pile for the rival."""
    suit, points = card // NUM_RANKS, card_points(card)
    known, held = suit_total(rival.took, suit), count_bits(ranks_in(rival.took, suit))
    if held == 2 and known + points == MAX_SCORE:
        return _GIFT_OF_THIRTY_ONE
    size = points + weights.gift_ten * (points >= _TEN) + weights.gift_ace * (points == _ACE)
    if held:
        return weights.gift_suited + size * (weights.gift_suited_size + weights.gift_known * (known - _TEN))
    interest = weights.gift_other_suit if rival.took else weights.gift_unknown
    interest -= weights.gift_passed * suit_best(rival.passed, suit)
    interest -= weights.gift_threw * suit_best(rival.threw, suit)
    return size * max(interest, weights.gift_least)


def _interpolated(players: int) -> list[float]:
    # Play changes less with each added seat, so the scale is 1 / players.
    return [np.interp(-1 / max(players, 1), -1 / np.array(TABLE_SIZES), row) for row in TUNED.values()]


BY_PLAYERS: Array = np.array([_interpolated(players) for players in range(MAX_PLAYERS + 1)])


@intrinsic
def by_name(typing: Any, numbers: Any) -> Any:
    """A contiguous array that starts with the weights in the order of NAMES, seen as a struct."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = context.make_array(numbers)(context, builder, args[0]).data
        return builder.bitcast(first, context.get_value_type(_WEIGHTS))

    return _WEIGHTS(numbers), emit

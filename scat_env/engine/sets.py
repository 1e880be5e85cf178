"""Bit sets of cards, actions and seats."""

import numpy as np

from ..cards import NUM_CARDS, NUM_RANKS, RANK_POINTS
from .jit import rule
from .jit.intrinsics import as_int, lowest_bit

ALL_CARDS = (1 << NUM_CARDS) - 1
ALL_RANKS = (1 << NUM_RANKS) - 1

_POINTS_HELD = (np.arange(ALL_RANKS + 1)[:, None] >> np.arange(NUM_RANKS) & 1) * np.array(RANK_POINTS)
_TOTAL_POINTS = _POINTS_HELD.sum(axis=1).astype(np.int8)
_BEST_POINTS = _POINTS_HELD.max(axis=1).astype(np.int8)
_CARD_POINTS = np.array([*np.resize(RANK_POINTS, NUM_CARDS), 0], np.int8)  # NO_CARD finds the 0


@rule
def bit(member: int) -> int:
    return 1 << member


@rule
def has(bits: int, member: int) -> bool:
    return (bits >> member) & 1 == 1


@rule
def without_lowest(bits: int) -> int:
    return bits & (bits - 1)


@rule
def nth_member(bits: int, place: int) -> int:
    for _ in range(place):
        bits = without_lowest(bits)
    return lowest_bit(bits)


@rule
def next_member(bits: int, member: int) -> int:
    """The first member after this one, going round."""
    later = bits & (-2 << member)
    return lowest_bit(later if later else bits)


@rule
def ranks_in(cards: int, suit: int) -> int:
    return (cards >> (NUM_RANKS * suit)) & ALL_RANKS


@rule
def suit_total(cards: int, suit: int) -> int:
    return as_int(_TOTAL_POINTS[ranks_in(cards, suit)])


@rule
def suit_best(cards: int, suit: int) -> int:
    return as_int(_BEST_POINTS[ranks_in(cards, suit)])


@rule
def totals_by_suit(cards: int) -> int:
    """Each suit's total in a byte of its own, spades lowest."""
    return (
        suit_total(cards, 0)
        | suit_total(cards, 1) << 8
        | suit_total(cards, 2) << 16
        | suit_total(cards, 3) << 24
    )


@rule
def bests_by_suit(cards: int) -> int:
    return (
        suit_best(cards, 0) | suit_best(cards, 1) << 8 | suit_best(cards, 2) << 16 | suit_best(cards, 3) << 24
    )


@rule
def card_points(card: int) -> int:
    return as_int(_CARD_POINTS[card])

"""Bit sets of cards, actions and seats; what cards score, in half points; and which a seat can place."""

import numpy as np

from ..cards import NUM_CARDS, NUM_RANKS, NUM_SUITS, RANK_POINTS
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, count_bits, lowest_bit
from .state import HALVES_PER_POINT, NO_CARD, Struct

ALL_CARDS = (1 << NUM_CARDS) - 1
ALL_RANKS = (1 << NUM_RANKS) - 1

_POINTS_HELD = (np.arange(ALL_RANKS + 1)[:, None] >> np.arange(NUM_RANKS) & 1) * np.array(RANK_POINTS)
_TOTAL_POINTS = _POINTS_HELD.sum(axis=1).astype(np.int8)
_BEST_POINTS = _POINTS_HELD.max(axis=1).astype(np.int8)
_CARD_POINTS = np.array([*np.resize(RANK_POINTS, NUM_CARDS), 0], np.int8)  # NO_CARD finds the 0

STRAIGHT_FLUSH = 30 * HALVES_PER_POINT
ALL_ACES = sum(1 << (NUM_RANKS * suit) for suit in range(NUM_SUITS))
_RUN_OF_THREE = 0b111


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
def seat_count(public: Struct) -> int:
    """`num_players`, visibly small, so that LLVM does not prepare a loop over the seats for long runs."""
    return public.rules.num_players & 0xF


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


@rule
def suit_score(cards: int) -> int:
    best = max(suit_total(cards, 0), suit_total(cards, 1), suit_total(cards, 2), suit_total(cards, 3))
    return best * HALVES_PER_POINT


@shared_rule
def variant_score(rules: Struct, cards: int) -> int:
    """What three cards are worth as three of a kind or as a straight flush, or 0."""
    first = lowest_bit(cards)
    rank = first % NUM_RANKS
    if count_bits(cards & (ALL_ACES << rank)) == 3:
        return as_int(rules.three_of_a_kind)
    # Q K A is no run here, and needs none: its suit already makes 31.
    if rules.straight_flush and cards >> first == _RUN_OF_THREE and rank + 2 < NUM_RANKS:
        return STRAIGHT_FLUSH
    return 0


@rule
def hand_score(rules: Struct, cards: int) -> int:
    """The score of one to three cards."""
    if rules.three_of_a_kind or rules.straight_flush:
        return max(suit_score(cards), variant_score(rules, cards))
    return suit_score(cards)


@shared_rule
def best_score_after_discard(rules: Struct, cards: int, discardable: int) -> int:
    best = 0
    while discardable:
        best = max(best, hand_score(rules, cards & ~bit(lowest_bit(discardable))))
        discardable = without_lowest(discardable)
    return best


@rule
def face_up_cards(public: Struct) -> int:
    """The discard pile."""
    return public.buried | (0 if public.top == NO_CARD else bit(as_int(public.top)))


@rule
def unseen_cards(public: Struct, hand: int) -> int:
    """The cards that the holder of `hand` cannot place: those in the stock, or hidden in another hand."""
    seen = hand | face_up_cards(public)
    for seat in range(seat_count(public)):
        seen |= public.seats[seat].took
    return public.rules.deck & ~seen

"""What cards score, in half points."""

from ..cards import NUM_RANKS, NUM_SUITS
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, count_bits, lowest_bit
from .sets import bit, suit_total, without_lowest
from .state import HALVES_PER_POINT, Struct

STRAIGHT_FLUSH = 30 * HALVES_PER_POINT
ALL_ACES = sum(1 << (NUM_RANKS * suit) for suit in range(NUM_SUITS))
_RUN_OF_THREE = 0b111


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

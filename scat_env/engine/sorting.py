"""The order in which the sorted encoding takes the suits and the cards held, and so what its actions mean.

A number for each suit is kept in a byte of one word, spades lowest. Suits are compared by every such
word that the vector holds, so those that still tie are alike in it, and swapping suits cannot change it.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cards import NUM_CARDS, NUM_PLACES, NUM_RANKS, NUM_SUITS, RANKS
from ..rules import MAX_PLAYERS
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, compare_bytes, count_bits, lowest_bit
from .jit.memory import stack_array
from .knowledge import unseen_cards
from .scoring import ALL_ACES
from .sets import bests_by_suit, ranks_in, totals_by_suit, without_lowest
from .state import NO_CARD, SeatView, Struct

# The remembered words: two of the unseen cards, and then three of each seat from the observer's on.
UNSEEN_WORDS, SEAT_WORDS = 2, 3
MOST_WORDS = UNSEEN_WORDS + SEAT_WORDS * MAX_PLAYERS
SUIT_FLAG = np.append(1 << 8 * (np.arange(NUM_CARDS) // NUM_RANKS), 0)  # by card, with NO_CARD last

_FIRST_TEN = RANKS.index("10")
_ALL_PAIRS = 0xFFFF
_EARLIER_SUITS = 0b0111_0011_0001_0000  # for each suit, those that come before it in the deck
# A sorted hand is a bit set with the weakest suit lowest, and each ace above its king. By bit, or by the 64
# that `lowest_bit` finds in an empty set: the rank, and the shift that finds the suit in an `order`.
_BITS = np.arange(65)
_RANK_AT = np.where(_BITS < NUM_CARDS, (_BITS + 1) % NUM_RANKS, NO_CARD).astype(np.int8)
_SUIT_AT = np.where(_BITS < NUM_CARDS, 8 * (NUM_SUITS - 1 - _BITS // NUM_RANKS), 32).astype(np.int8)


class Ranking(NamedTuple):
    """Bit `4 * i + j` of each set is about suit j as against suit i."""

    ahead: int
    tied: int


@rule
def ranks_count(rules: Struct) -> bool:
    """Whether cards of equal points can score differently."""
    return rules.three_of_a_kind != 0 or rules.straight_flush


@rule
def refined(ranking: Ranking, word: int) -> Ranking:
    """Of suits that tie so far, the one with the higher byte in `word` goes ahead."""
    above, equal = compare_bytes(word)
    return Ranking(ranking.ahead | above & ranking.tied, ranking.tied & equal)


@rule
def high_ranks_by_suit(cards: int, lowest: int) -> int:
    """For each suit, its ranks from `lowest` on as a bit set. There is room for seven."""
    word = 0
    for suit in range(NUM_SUITS):
        word |= (ranks_in(cards, suit) >> lowest & 0x7F) << 8 * suit
    return word


@rule
def rank_suits(view: SeatView, remembered: Array) -> Ranking:
    """Compare the suits, and leave the remembered words, at most MOST_WORDS, for the vector."""
    public, hand, seat = view.public, view.hand, view.seat
    ranking = refined(Ranking(as_int(0), as_int(_ALL_PAIRS)), totals_by_suit(hand))
    ranking = refined(
        ranking, bests_by_suit(hand) << 2 | SUIT_FLAG[public.top] << 1 | SUIT_FLAG[public.just_taken]
    )
    if ranks_count(public.rules):
        ranking = refined(ranking, high_ranks_by_suit(hand, as_int(_FIRST_TEN)))
    unseen, words = unseen_cards(public, hand), UNSEEN_WORDS
    remembered[0], remembered[1] = totals_by_suit(unseen), bests_by_suit(unseen)
    ranking = refined(refined(ranking, remembered[0]), remembered[1])
    for _ in range(public.rules.num_players):
        known = public.seats[seat]
        took, threw, passed = (
            totals_by_suit(known.took),
            bests_by_suit(known.threw),
            bests_by_suit(known.passed),
        )
        remembered[words], remembered[words + 1], remembered[words + 2] = took, threw, passed
        ranking = refined(refined(refined(ranking, took), threw), passed)
        words += SEAT_WORDS
        seat = seat + 1 if seat + 1 < public.rules.num_players else 0
    return ranking


@rule
def place_of(ranking: Ranking, suit: int) -> int:
    """0 for the strongest suit. Suits that tie keep the deck's order."""
    return count_bits((ranking.ahead | ranking.tied & _EARLIER_SUITS) >> 4 * suit & 0xF)


@rule
def suit_order(ranking: Ranking) -> int:
    """A word with the suits' numbers in its bytes, the strongest lowest."""
    order = 0
    for suit in range(NUM_SUITS):
        order |= suit << 8 * place_of(ranking, suit)
    return order


@rule
def sorted_hand(ranking: Ranking, hand: int) -> int:
    """The cards held as a bit set for `first_card`, from the lowest card of the weakest suit."""
    aces_high, cards = (hand & ~ALL_ACES) >> 1 | (hand & ALL_ACES) << NUM_RANKS - 1, 0
    for suit in range(NUM_SUITS):
        cards |= ranks_in(aces_high, suit) << NUM_RANKS * (NUM_SUITS - 1 - place_of(ranking, suit))
    return cards


@rule
def first_card(cards: int, order: int) -> int:
    """The first of what is left of a sorted hand, or NO_CARD."""
    place = lowest_bit(cards)
    return _RANK_AT[place] + NUM_RANKS * (order >> _SUIT_AT[place] & 0xFF)


@shared_rule
def cards_by_place(view: SeatView) -> tuple[int, int, int, int]:
    """The card in each place of the sorted hand, or NO_CARD."""
    ranking = rank_suits(view, stack_array(MOST_WORDS, np.int64))
    order, four = suit_order(ranking), sorted_hand(ranking, view.hand)
    three = without_lowest(four)
    two = without_lowest(three)
    return (
        first_card(four, order),
        first_card(three, order),
        first_card(two, order),
        first_card(without_lowest(two), order),
    )


@rule
def card_action(view: SeatView, action: int) -> int:
    """The engine's action for a sorted one. For a discard while none is legal, that of any card."""
    if action >= NUM_PLACES:
        return action + NUM_CARDS - NUM_PLACES
    return cards_by_place(view)[action] if view.legal & view.hand else action


@rule
def first_discard(view: SeatView) -> int:
    """The card in the lowest place that may be discarded from."""
    cards = cards_by_place(view)
    return cards[1] if cards[0] == view.public.just_taken else cards[0]

"""The order of a vector over hands.

A seat's hidden cards are a subset of the unseen ones. A `pattern` is that subset as bits, where bit i
stands for the ith unseen card. Vectors list patterns in rising order, so a pattern's place does not
depend on how many cards are unseen.
"""

import functools
from itertools import combinations, product
from math import comb
from typing import NamedTuple

import numpy as np

from scat_env.cards import HAND_SIZE, NUM_CARDS
from scat_env.engine.jit import rule
from scat_env.engine.native import count_bits, lowest_bit
from scat_env.engine.sets import bit, nth_member, without_lowest
from scat_env.engine.state import Array, Record

MOST_HELD = HAND_SIZE + 1
CHOOSE = np.array([[comb(cards, held) for held in range(MOST_HELD + 1)] for cards in range(NUM_CARDS + 1)])


class HandOrder(NamedTuple):
    patterns: Array  # [hidden cards, place]
    places: Array  # by pattern
    apart: Array  # for each pattern in turn, the places of the rival's patterns that share no card with it
    first_apart: Array  # [unseen cards, hidden cards, the rival's hidden cards]: where those lists start


@functools.lru_cache(maxsize=4)
def hand_order(most_unseen: int) -> HandOrder:
    patterns = np.zeros((MOST_HELD + 1, CHOOSE[most_unseen].max()), np.uint32)
    places = np.zeros(1 << most_unseen, np.uint16)
    for hidden in range(MOST_HELD + 1):
        listed = sorted(
            sum(1 << card for card in cards) for cards in combinations(range(most_unseen), hidden)
        )
        patterns[hidden, : len(listed)] = listed
        places[listed] = np.arange(len(listed))
    first_apart = np.zeros((most_unseen + 1, HAND_SIZE + 1, HAND_SIZE + 1), np.int64)
    lists, start = [], 0
    for unseen, own, rivals in product(*map(range, first_apart.shape)):
        shared = patterns[own, : comb(unseen, own), None] & patterns[rivals, : comb(unseen, rivals)]
        lists.append(np.nonzero(shared == 0)[1].astype(np.uint16))
        first_apart[unseen, own, rivals] = start
        start += len(lists[-1])
    return HandOrder(patterns, places, np.concatenate(lists), first_apart)


@rule
def unseen_cards(public: Record) -> int:
    """The cards in the stock or hidden in either hand."""
    top = 0 if public.top < 0 else bit(public.top + 0)
    return public.rules.deck & ~(public.buried | top | public.seats[0].took | public.seats[1].took)


@rule
def members_below(bits: int, member: int) -> int:
    return count_bits(bits & (bit(member) - 1))


@rule
def cards_of(pattern: int, unseen: int) -> int:
    cards = 0
    while pattern:
        cards |= bit(nth_member(unseen, lowest_bit(pattern)))
        pattern = without_lowest(pattern)
    return cards


@rule
def place_of(hand: int, unseen: int) -> int:
    place, rest, held = 0, hand & unseen, 0
    while rest:
        held += 1
        place += CHOOSE[members_below(unseen, lowest_bit(rest)), held]
        rest = without_lowest(rest)
    return place


@rule
def with_gap(pattern: int, gap: int) -> int:
    """The same cards, when one more card is unseen. `gap` is that card's bit."""
    return pattern + (pattern & -gap)

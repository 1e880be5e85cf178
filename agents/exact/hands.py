"""Vectors over hands: their order, and what each pair of hands pays.

A seat's hidden cards are a subset of the unseen ones. A `pattern` is that subset as bits, where bit i
stands for the ith unseen card. Vectors list patterns in rising order, so a pattern's place does not
depend on how many cards are unseen.
"""

import functools
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from scat_env import Game, Rules, parse_card
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS, members
from scat_env.surface import (
    BY_THIRTY_ONE,
    ENDINGS,
    NOBODY,
    THIRTY_ONE,
    bit,
    count_bits,
    end_hand,
    kernel,
    lowest_bit,
    nth_member,
    rule,
    score_cards,
    tables_of,
    without_lowest,
)

PLAYERS = 2
UNLESS_THIRTY_ONE = len(ENDINGS)  # in place of an ending: play goes on, unless a hand is 31
BEST_HAND = sum(1 << parse_card(card) for card in ("AS", "KS", "QS"))
MOST_HELD = HAND_SIZE + 1
CHOOSE = np.array([[comb(cards, held) for held in range(MOST_HELD + 1)] for cards in range(NUM_CARDS + 1)])
PARTS_IN = CHOOSE[:, :3].sum(axis=1)


class HandOrder(NamedTuple):
    patterns: Array  # [hidden cards, place]
    places: Array  # by pattern
    # A "part" is a set of at most two cards. Parts too are numbered in rising order of their patterns.
    parts: Array  # [hidden cards, place]: the PARTS_IN[hidden] parts within that pattern
    signs: Array  # by part: -1 for one card, else +1


@functools.lru_cache(maxsize=4)
def hand_order(most_unseen: int) -> HandOrder:
    listed = [_subsets(bit(most_unseen) - 1, hidden) for hidden in range(MOST_HELD + 1)]
    patterns = np.zeros((len(listed), max(map(len, listed))), np.uint32)
    places = np.zeros(bit(most_unseen), np.uint16)
    for hidden, those in enumerate(listed):
        patterns[hidden, : len(those)] = those
        places[those] = np.arange(len(those))
    numbers = {part: number for number, part in enumerate(sorted(listed[0] + listed[1] + listed[2]))}
    parts = np.zeros((HAND_SIZE + 1, patterns.shape[1], PARTS_IN[HAND_SIZE]), np.uint16)
    for hidden, those in enumerate(listed[: HAND_SIZE + 1]):
        for place, pattern in enumerate(those):
            within = [numbers[part] for size in range(3) for part in _subsets(pattern, size)]
            parts[hidden, place, : len(within)] = within
    return HandOrder(patterns, places, parts, np.array([(-1.0) ** part.bit_count() for part in numbers]))


def _subsets(bits: int, size: int) -> list[int]:
    return sorted(sum(map(bit, chosen)) for chosen in combinations(members(bits), size))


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


class Payoffs(NamedTuple):
    """A hand's "standing" is its place among the scores that the deck allows. The last is always 31."""

    standings: Array  # by score
    thirty_one: int
    rewards: Array  # by [ending, knocker, seat, the rival's standing, its own]; NOBODY knocks last


@functools.lru_cache(maxsize=4)
def payoffs_of(rules: Rules) -> Payoffs:
    dealt, _ = tables_of(Game(rules, seed=0))
    hands = [sum(1 << card for card in cards) for cards in combinations(rules.deck, HAND_SIZE)]
    scoring = {score_cards(dealt, hand): hand for hand in [*hands, BEST_HAND]}
    scores = sorted(scoring)
    rewards = np.zeros((UNLESS_THIRTY_ONE + 1, PLAYERS + 1, PLAYERS, len(scores), len(scores)))
    _settle_all(dealt, dealt.copy(), np.array([scoring[score] for score in scores]), rewards)
    return Payoffs(np.searchsorted(scores, np.arange(THIRTY_ONE + 1)), len(scores) - 1, rewards)


@kernel
def _settle_all(dealt: Array, spare: Array, hands: Array, rewards: Array) -> None:
    for first in range(len(hands)):
        for second in range(len(hands)):
            thirty_one = max(first, second) == len(hands) - 1
            for ending in range(UNLESS_THIRTY_ONE + thirty_one):
                for knocker in range(NOBODY, PLAYERS):
                    spare[0] = dealt[0]
                    table = spare[0]
                    table.seats[0].hand, table.seats[1].hand = hands[first], hands[second]
                    table.public.knocker = knocker
                    end_hand(table, BY_THIRTY_ONE if thirty_one else ending)
                    rewards[ending, knocker, 0, second, first] = table.seats[0].unpaid
                    rewards[ending, knocker, 1, first, second] = table.seats[1].unpaid

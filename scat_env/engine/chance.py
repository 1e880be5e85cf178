"""Each table's own counter-based random numbers, and its stock.

The stock is shuffled one card at a time as it is drawn. The nth card of a hand depends only on the
episode, the hand's number and n, so that duplicate games get the same cards however they are played.
"""

import numpy as np

from ..cards import NUM_CARDS
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, lowest_bit
from .sets import ALL_CARDS, without_lowest
from .state import Struct

# The constants of SplitMix64.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
_FRACTION_BITS = 53

# Counters under an episode's key. Hands count up from 0.
DEALER_COUNTER = -1
AGENTS_COUNTER = -2
RIVALS_COUNTER = -3


@rule
def random_word(key: np.uint64, counter: int) -> np.uint64:
    word = key + np.uint64(counter + 1) * _STRIDE
    word = (word ^ (word >> np.uint64(30))) * _FIRST_FACTOR
    word = (word ^ (word >> np.uint64(27))) * _SECOND_FACTOR
    return word ^ (word >> np.uint64(31))


@rule
def random_fraction(key: np.uint64, counter: int) -> float:
    return float(np.int64(random_word(key, counter) >> np.uint64(64 - _FRACTION_BITS))) * 2.0**-_FRACTION_BITS


@rule
def random_below(key: np.uint64, counter: int, limit: int) -> int:
    return int(random_fraction(key, counter) * limit)


@rule
def agent_chance(table: Struct) -> float:
    """A number in [0, 1) for the agent that is to move, unrelated to the cards."""
    return random_fraction(random_word(table.episode_key, AGENTS_COUNTER), as_int(table.steps))


@rule
def refill_stock(table: Struct, cards: int) -> None:
    size = 0
    while cards:
        table.stock[size] = lowest_bit(cards)
        cards = without_lowest(cards)
        size += 1
    table.public.stock_size = size
    table.stacked = 0


@rule
def gather_deck(table: Struct) -> None:
    if table.public.rules.deck == ALL_CARDS:  # the same as below, and much faster
        for card in range(NUM_CARDS):
            table.stock[card] = card
        table.public.stock_size = NUM_CARDS
        table.stacked = 0
    else:
        refill_stock(table, table.public.rules.deck)
    table.cards_drawn = 0
    table.hand_key = random_word(table.episode_key, as_int(table.public.hands))


@rule
def stack_card(table: Struct, card: int) -> None:
    """Hand chance in: this card of the stock comes next, after any that are already stacked."""
    target = table.public.stock_size - 1 - table.stacked
    for place in range(target):
        if table.stock[place] == card:
            table.stock[place] = table.stock[target]
            table.stock[target] = card
    table.stacked += 1


@shared_rule
def draw_card(table: Struct) -> int:
    place = last = table.public.stock_size - 1
    if table.stacked:
        table.stacked -= 1
    else:
        place = random_below(table.hand_key, as_int(table.cards_drawn), last + 1)
    card = as_int(table.stock[place])
    table.stock[place] = table.stock[last]
    table.public.stock_size = last
    table.cards_drawn += 1
    return card

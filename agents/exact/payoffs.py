"""What each pair of scores pays, as the engine settles it."""

import functools
from itertools import combinations

import numpy as np

from scat_env import Game, Rules
from scat_env.cards import HAND_SIZE
from scat_env.engine.jit import kernel
from scat_env.engine.scoring import hand_score
from scat_env.engine.showdown import end_hand
from scat_env.engine.state import BY_THIRTY_ONE, ENDINGS, NOBODY, THIRTY_ONE, Array

from .size import PLAYERS

UNLESS_THIRTY_ONE = len(ENDINGS)  # in place of an ending: play goes on, unless a hand is 31
_SCORES = THIRTY_ONE + 1


@functools.lru_cache(maxsize=4)
def payoff_table(rules: Rules) -> Array:
    """A seat's reward, by [ending, knocker, seat, the rival's score, its own]. NOBODY knocks last."""
    hands = np.array([sum(1 << card for card in cards) for cards in combinations(rules.deck, HAND_SIZE)])
    payoffs = np.zeros((UNLESS_THIRTY_ONE + 1, PLAYERS + 1, PLAYERS, _SCORES, _SCORES))
    dealt = Game(rules, seed=0)
    _settle_all(dealt._tables, dealt.copy()._tables, hands, np.zeros(_SCORES, np.int64), payoffs)
    return payoffs


@kernel
def _settle_all(dealt: Array, spare: Array, hands: Array, hand_scoring: Array, payoffs: Array) -> None:
    for hand in hands:
        hand_scoring[hand_score(dealt[0].public.rules, hand)] = hand
    for first in range(_SCORES):
        for second in range(_SCORES):
            if not (hand_scoring[first] and hand_scoring[second]):
                continue
            thirty_one = max(first, second) == THIRTY_ONE
            for ending in range(UNLESS_THIRTY_ONE + thirty_one):
                for knocker in range(NOBODY, PLAYERS):
                    spare[0] = dealt[0]
                    table = spare[0]
                    table.seats[0].hand, table.seats[1].hand = hand_scoring[first], hand_scoring[second]
                    table.public.knocker = knocker
                    end_hand(table, BY_THIRTY_ONE if thirty_one else ending)
                    payoffs[ending, knocker, 0, second, first] = table.seats[0].unpaid
                    payoffs[ending, knocker, 1, first, second] = table.seats[1].unpaid

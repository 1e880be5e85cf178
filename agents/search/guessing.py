"""Guesses at every card that the other seats have held in this hand, all equally likely.

A hidden card enters a hand by the deal or by a draw. Each such entry is a slot, which is filled either
by a card that the seat later threw, or by one that nobody has seen. After a reshuffle it is public
which cards are in the stock, so each slot and each card belongs to an era: the count of reshuffles so far.
"""

import numpy as np

from scat_env import DRAW_STOCK, View
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS, members
from scat_env.rules import turn_order
from scat_env.surface import HALVES_PER_POINT, NO_CARD, THIRTY_ONE

from ..beliefs.past import moves_played, public_past, score_all
from .tables import unseen_by

_MOST_AT_ONCE = 4096


class Guesser:
    def __init__(self, view: View) -> None:
        self.view, self.actions, self.past = view, moves_played(view), public_past(view)
        self.movers = self.past["to_move"][:-1]
        self.seats = [
            seat
            for seat, playing in enumerate(view.in_game)
            if playing and (seat != view.seat or not view.hand)
        ]
        reshuffled = np.diff(self.past["stock_size"], prepend=NUM_CARDS) > 0
        self.eras = reshuffled.cumsum()
        self.card_eras = np.zeros((len(self.past), NUM_CARDS), int)
        for moment in np.flatnonzero(reshuffled):
            before = self.past[moment - 1]
            covered = [before["top"]] if before["top"] not in (NO_CARD, self.past[moment]["top"]) else []
            self.card_eras[moment:, [*members(int(before["buried"])), *covered]] = self.eras[moment]
        self.unseen = unseen_by(view)

    def guess(self, count: int, rng: np.random.Generator) -> Array:
        """`[guess, seat, moment]` is a set of cards. The last moment is now; the viewer has no other."""
        kept, found, size = [], 0, count
        while found < count:
            guesses = self._guess_freely(size, rng)
            kept.append(guesses[self._within_the_rules(guesses)])
            found, size = found + len(kept[-1]), min(max(2 * (count - found), 2 * size), _MOST_AT_ONCE)
        return np.concatenate(kept)[:count]

    def _guess_freely(self, count: int, rng: np.random.Generator) -> Array:
        moments = np.arange(len(self.past))
        guesses = np.zeros((count, self.view.rules.num_players, len(moments)), np.int64)
        guesses[:, self.view.seat, -1] = sum(1 << card for card in self.view.hand)
        pools = [
            rng.permuted(np.tile(self.unseen[self.card_eras[-1, self.unseen] == era], (count, 1)), axis=1)
            for era in range(self.eras[-1] + 1)
        ]
        for seat in self.seats:
            draws = np.flatnonzero((self.movers == seat) & (self.actions == DRAW_STOCK))
            held_from = np.concatenate([np.zeros(HAND_SIZE, int), draws + 1])
            cards, held_until = self._place_discards(seat, held_from, count, rng)
            for era, pool in enumerate(pools):
                empty = (cards == NO_CARD) & (self.eras[held_from] == era)
                used, pools[era] = np.split(pool, [empty[0].sum()], axis=1)
                cards[empty] = used.ravel()
            guesses[:, seat] = self.past["seats"]["took"][:, seat]
            for slot, start in enumerate(held_from):
                held = (start <= moments) & (moments <= held_until[:, slot, None])
                guesses[:, seat] |= held << cards[:, slot, None]
        return guesses

    def _place_discards(
        self, seat: int, held_from: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """For each guess and slot, the card thrown from it if any, and the last moment that it was held."""
        cards = np.full((count, len(held_from)), NO_CARD)
        held_until, rows = np.full(cards.shape, len(self.past)), np.arange(count)
        for move in np.flatnonzero((self.movers == seat) & (self.actions < NUM_CARDS)):
            card = self.actions[move]
            if not self.past["seats"]["took"][move, seat] >> card & 1:
                fitting = (held_from <= move) & (self.eras[held_from] == self.card_eras[move, card])
                slots = np.where((cards == NO_CARD) & fitting, rng.random(cards.shape), -1).argmax(axis=1)
                cards[rows, slots], held_until[rows, slots] = card, move
        return cards, held_until

    def _within_the_rules(self, guesses: Array) -> Array:
        """Nobody has hidden a 31, one that is being shown is there, and a knock was high enough."""
        view, allowed = self.view, np.ones(len(guesses), bool)
        if view.phase == "throw_down":
            return allowed
        scores = np.empty(guesses.shape, np.int64)
        score_all(self.past, guesses.ravel(), scores.ravel())
        had_31 = ((scores == THIRTY_ONE) & (np.bitwise_count(guesses) == HAND_SIZE)).any(axis=2)
        order = turn_order(view.rules.num_players, view.dealer).index
        for seat in self.seats:
            if view.phase != "show" or order(seat) <= order(view.to_move or 0):
                allowed &= had_31[:, seat] == (view.phase == "show" and seat == view.to_move)
            if seat == view.knocker:
                allowed &= scores[:, seat, -1] >= view.rules.min_knock * HALVES_PER_POINT
        return allowed

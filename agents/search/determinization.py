"""Whole games that fit a view, drawn from the belief."""

from typing import Any

import numpy as np

from scat_env import DRAW_STOCK, TAKE_DISCARD, Game, View
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS
from scat_env.checks import whole_number
from scat_env.runtime.game import game_at
from scat_env.surface import (
    DISCARDING,
    THIRTY_ONE,
    as_int,
    bit,
    count_bits,
    hand_score,
    has,
    kernel,
    legal_moves,
    nth_member,
    random_below,
    rule,
    unseen_cards,
)

from ..beliefs.filter import HandFilter, as_model, card_set, moves_played, public_past
from ..beliefs.posterior import MAX_SAMPLES, belief_from, require_view
from ..beliefs.rollouts import table_keys, tables_with

_BY_THE_RULES = HandFilter()  # shared, as a search samples one view many times
_FEWEST_SAMPLES = 64  # with several rivals, fewer would be biased toward the hands that are dealt first
_MOST_TRIES = 5_000  # for each deal


def sample_state(view: View, rng: np.random.Generator, model: Any = None) -> Game:
    """Deal at random the cards that a seat cannot see.

    Args:
        view: What the seat knows.
        rng: The source of chance.
        model: A `RivalModel`, or an agent or spec to make one of. A deal is then as likely as the belief
            says. Without one, every order of the deck that the rules allow is equally likely.

    Returns:
        A game that gives the seat exactly this view, and can be played on.
    """
    return sample_states(view, rng, 1, model)[0]


def sample_states(view: View, rng: np.random.Generator, count: int, model: Any = None) -> list[Game]:
    """Return `count` games as `sample_state(view, rng, model)` would, for little more than one costs."""
    require_view(view)
    count = whole_number("count", count, 1, MAX_SAMPLES)
    deals = _by_rejection(view, count, rng) if model is None else None
    if deals is None:
        weigher = _BY_THE_RULES if model is None else as_model(model)
        belief = belief_from(view, weigher, max(count, _FEWEST_SAMPLES), rng)
        deals = belief.deals[rng.choice(len(belief.deals), count, replace=belief.exact, p=belief.chances)]
    tables, logs = tables_with(view, deals, table_keys(count, rng))
    return [game_at(view.rules, tables, logs, row) for row in range(count)]


def _by_rejection(view: View, count: int, rng: np.random.Generator) -> Array | None:
    """Deals of the unseen cards that the rules allow: the belief without a model, ten times as fast.

    None where few deals fit, or where a reshuffle or a 31 to show makes the unseen cards unlike each other.
    """
    past = public_past(view)
    if view.phase not in ("draw", "discard") or (np.diff(past["stock_size"]) > 0).any():
        return None
    deals = np.zeros((count, view.rules.num_players), np.int64)
    deals[:, view.seat] = card_set(view.hand)
    return deals if _deal(past, moves_played(view), view.seat, table_keys(1, rng)[0], deals) else None


@rule
def _could_hold(past: Array, actions: Array, seat: int, hand: int, key: np.uint64, counter: int) -> bool:
    """Take the seat's moves back. Each must have been legal, and no 31 may have gone unshown."""
    for moment in range(len(actions) - 1, -2, -1):
        if count_bits(hand) == HAND_SIZE and hand_score(past[0].rules, hand) == THIRTY_ONE:
            return False
        if moment >= 0 and past[moment].to_move == seat:
            public, action = past[moment], actions[moment]
            if action < NUM_CARDS:
                hand |= bit(action)
            elif action == TAKE_DISCARD:
                hand &= ~bit(as_int(public.top))
            elif action == DRAW_STOCK:  # any of its hidden cards may be the one drawn
                hidden = hand & ~public.seats[seat].took
                hand &= ~bit(nth_member(hidden, random_below(key, counter + moment, count_bits(hidden))))
            if not has(legal_moves(public, hand), action):
                return False
    return True


@kernel
def _deal(past: Array, actions: Array, seat: int, keys: Array, deals: Array) -> bool:
    """Fill in the rivals' hands. False if that takes too many tries."""
    now, row, counter = past[len(actions)], 0, as_int(0)
    for _ in range(_MOST_TRIES * len(deals)):
        unseen, fits = unseen_cards(now, deals[row, seat]), True
        for rival in range(deals.shape[1]):
            if fits and rival != seat and has(as_int(now.in_game), rival):
                hand = now.seats[rival].took
                while count_bits(hand) < HAND_SIZE + (now.phase == DISCARDING and now.to_move == rival):
                    card = bit(nth_member(unseen, random_below(keys[0], counter, count_bits(unseen))))
                    hand, unseen, counter = hand | card, unseen & ~card, counter + 1
                deals[row, rival], fits = hand, _could_hold(past, actions, rival, hand, keys[0], counter)
                counter += len(actions)
        row += fits
        if row == len(deals):
            return True
    return False

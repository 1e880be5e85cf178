"""The lower rungs of the ladder: `random` and `greedy`."""

import math

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, ViewBatch
from scat_env.arrays import Array
from scat_env.checks import real_number, whole_number
from scat_env.contracts import Promise
from scat_env.rules import MAX_SCORE
from scat_env.surface import (
    DISCARDING,
    DRAWING,
    HALVES_PER_POINT,
    NOBODY,
    CompiledPolicy,
    SeatView,
    as_int,
    best_score_after_discard,
    bit,
    card_points,
    count_bits,
    hand_score,
    has,
    lowest_bit,
    make_policy,
    nth_member,
    rule,
    without_lowest,
)

from .base import QuirkyAgent, ScriptedAgent, with_quirks

_POINTS_SPAN = 16  # more than any card's points, so that they only break ties
_KNOCK_AT, _KNOCK_DRIFT, _APPETITE, _QUIRKS = range(4)


@rule
def choose_randomly(view: SeatView, parameters: Array, chance: float) -> int:
    return nth_member(view.legal, int(chance * count_bits(view.legal)))


@rule
def _greedy_discard(view: SeatView) -> int:
    """The card that leaves the best score; of equals, the one with the fewest points."""
    choice, best, rest = 0, -1, view.legal
    while rest:
        card = lowest_bit(rest)
        merit = hand_score(view.public.rules, view.hand & ~bit(card)) * _POINTS_SPAN - card_points(card)
        if merit > best:
            choice, best = card, merit
        rest = without_lowest(rest)
    return choice


@rule
def _greedy_move(view: SeatView, parameters: Array) -> int:
    public = view.public
    if public.phase == DISCARDING:
        return _greedy_discard(view)
    if public.phase != DRAWING:
        return PASS
    score = hand_score(public.rules, view.hand)
    own, needed = public.seats[view.seat], parameters[_KNOCK_AT]
    needed = min(needed + parameters[_KNOCK_DRIFT] * (own.draws + own.takes), max(needed, MAX_SCORE - 1))
    if has(view.legal, as_int(KNOCK)) and score >= needed * HALVES_PER_POINT:
        return KNOCK
    with_top = best_score_after_discard(public.rules, view.hand | bit(as_int(public.top)), view.hand)
    if parameters[_APPETITE] and public.knocker == NOBODY:
        with_top += math.ceil(parameters[_APPETITE] * HALVES_PER_POINT)
    if with_top > score:
        return TAKE_DISCARD
    return DRAW_STOCK if has(view.legal, as_int(DRAW_STOCK)) else PASS


@rule
def choose_greedily(view: SeatView, parameters: Array, chance: float) -> int:
    return with_quirks(view, parameters[_QUIRKS:], chance, _greedy_move(view, parameters))


class RandomAgent(ScriptedAgent):
    """Plays each legal action with equal chance."""

    name = "random"
    promises = Promise.THREAD_SAFE | Promise.PURE

    def compiled_policy(self) -> CompiledPolicy:
        return make_policy(choose_randomly)

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        masks = views.masks()
        return masks / masks.sum(axis=1, keepdims=True)


class GreedyAgent(QuirkyAgent):
    """Knocks at a fixed score. Until then it takes the discard if that adds points, or else draws.

    Args:
        knock_at: The score at which it knocks.
        knock_drift: Points added to that score for each turn that it has had in the hand, up to 30 in all.
        appetite: Points added to what the top discard seems to gain.
        mistakes: The chance that a move is a random legal one.
        bluff: The chance that it knocks when it would have drawn.
        feint: The chance that it takes a discard that costs no points when it would have drawn.
        tell: The chance that its discard shows its strength: high from 20 points on, else low. Below 0, the
            reverse.

    Raises:
        ValueError: If a setting is out of range.
    """

    name = "greedy"
    promises = Promise.THREAD_SAFE | Promise.PURE
    knock_drift = appetite = 0.0

    def __init__(
        self,
        knock_at: int = 25,
        *,
        knock_drift: float = 0.0,
        appetite: float = 0.0,
        mistakes: float = 0.0,
        bluff: float = 0.0,
        feint: float = 0.0,
        tell: float = 0.0,
    ) -> None:
        self.knock_at = whole_number("knock_at", knock_at, 0, MAX_SCORE)
        self.knock_drift = real_number("knock_drift", knock_drift, -MAX_SCORE, MAX_SCORE)
        self.appetite = real_number("appetite", appetite, -MAX_SCORE, MAX_SCORE)
        self.set_quirks(mistakes, bluff, feint, tell)

    def compiled_policy(self) -> CompiledPolicy:
        settings = self.knock_at, self.knock_drift, self.appetite
        return make_policy(choose_greedily, [*settings, *self.quirk_parameters])

    # Named here, or `abilities` would take the method above to outdate it.
    action_probabilities_batch = QuirkyAgent.action_probabilities_batch

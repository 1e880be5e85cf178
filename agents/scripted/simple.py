"""The lower rungs of the ladder: `random` and `greedy`."""

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, ViewBatch
from scat_env.arrays import Array
from scat_env.checks import whole_number
from scat_env.contracts import Promise
from scat_env.rules import MAX_SCORE
from scat_env.surface import (
    DISCARDING,
    DRAWING,
    HALVES_PER_POINT,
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

from .base import ScriptedAgent

_POINTS_SPAN = 16  # more than any card's points, so that they only break ties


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
def choose_greedily(view: SeatView, parameters: Array, chance: float) -> int:
    public = view.public
    if public.phase == DISCARDING:
        return _greedy_discard(view)
    if public.phase != DRAWING:
        return PASS
    score = hand_score(public.rules, view.hand)
    if has(view.legal, as_int(KNOCK)) and score >= parameters[0] * HALVES_PER_POINT:
        return KNOCK
    if best_score_after_discard(public.rules, view.hand | bit(as_int(public.top)), view.hand) > score:
        return TAKE_DISCARD
    return DRAW_STOCK if has(view.legal, as_int(DRAW_STOCK)) else PASS


class RandomAgent(ScriptedAgent):
    """Plays each legal action with equal chance."""

    name = "random"
    promises = Promise.THREAD_SAFE | Promise.PURE

    def compiled_policy(self) -> CompiledPolicy:
        return make_policy(choose_randomly)

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        masks = views.masks()
        return masks / masks.sum(axis=1, keepdims=True)


class GreedyAgent(ScriptedAgent):
    """Knocks at a score of `knock_at`. Until then it takes the discard if that adds points, or else draws."""

    name = "greedy"
    promises = Promise.THREAD_SAFE | Promise.PURE

    def __init__(self, knock_at: int = 25) -> None:
        self.knock_at = whole_number("knock_at", knock_at, 0, MAX_SCORE)

    def compiled_policy(self) -> CompiledPolicy:
        return make_policy(choose_greedily, [self.knock_at])

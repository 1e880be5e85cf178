"""The lower rungs of the ladder: `random` and `greedy`."""

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, ViewBatch
from scat_env.checks import whole_number
from scat_env.engine.jit import rule
from scat_env.engine.native import count_bits, lowest_bit
from scat_env.engine.policies import make_policy
from scat_env.engine.scoring import best_score_after_discard, hand_score
from scat_env.engine.sets import bit, card_points, has, nth_member, without_lowest
from scat_env.engine.state import DISCARDING, DRAWING, HALVES_PER_POINT, Array, SeatView
from scat_env.rules import MAX_SCORE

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
    if has(view.legal, KNOCK + 0) and score >= parameters[0] * HALVES_PER_POINT:
        return KNOCK
    if best_score_after_discard(public.rules, view.hand | bit(public.top + 0), view.hand) > score:
        return TAKE_DISCARD
    return DRAW_STOCK if has(view.legal, DRAW_STOCK + 0) else PASS


class RandomAgent(ScriptedAgent):
    """Plays each legal action with equal chance."""

    name = "random"

    def _policy(self) -> Array:
        return make_policy(choose_randomly)

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        masks = views.masks()
        return masks / masks.sum(axis=1, keepdims=True)


class GreedyAgent(ScriptedAgent):
    """Knocks at a fixed score; until then takes the discard if that raises its score, or else draws."""

    name = "greedy"

    def __init__(self, knock_at: int = 25) -> None:
        self.knock_at = whole_number("knock_at", knock_at, 0, MAX_SCORE)

    def _policy(self) -> Array:
        return make_policy(choose_greedily, [self.knock_at])

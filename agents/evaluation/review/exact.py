"""The exact value of each move in a small game, when the seat plays a best response afterwards."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from scat_env import Rules, View, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES, members
from scat_env.surface import log_of

from ...exact.hands import PLAYERS
from ...exact.queries import CheckedPolicy
from ...exact.response import play_out
from ...exact.tree import PublicTree
from ...exact.values import Walker

TREMBLE = 1e-6  # explains a move that the model never makes, and changes no value that is shown


class _Trembling(CheckedPolicy):
    def policy(self, views: ViewBatch) -> Array:
        choices = views.masks().sum(axis=1, keepdims=True)
        return (1 - TREMBLE) * super().policy(views) + TREMBLE * (np.arange(MAX_CHOICES) < choices) / choices


class ExactValues:
    """Against a rival that plays as the agent `model` does."""

    def __init__(self, model: object, rules: Rules) -> None:
        self._rules, self._questioners = rules, (CheckedPolicy(model, rules), _Trembling(model, rules))
        self._solved = functools.lru_cache(maxsize=len(self._questioners))(self._solve)

    def of(self, views: Sequence[View]) -> Iterator[tuple[int, Array]]:
        """Each view's place and the values of its legal moves, tree by tree."""
        deals = [(self._dealer(view), view.upcard) for view in views]
        for deal, places in itertools.groupby(
            sorted(range(len(views)), key=deals.__getitem__), deals.__getitem__
        ):
            for place in places:
                view = views[place]
                seat = view.seat ^ view.dealer ^ deal[0]
                found = (_look_up(self._solved(*deal, each), view, seat) for each in self._questioners)
                yield place, next(values for values in found if values is not None)

    def _dealer(self, view: View) -> int:
        """One tree serves both dealers, unless the model may read its seat's number."""
        return 0 if self._questioners[0].trusted else view.dealer

    def _solve(self, dealer: int, upcard: int, questioner: CheckedPolicy) -> Walker:
        walker = play_out(PublicTree(self._rules, dealer, upcard), questioner)
        for seat in range(PLAYERS):
            walker.value(seat)
        return walker


def _look_up(walker: Walker, view: View, seat: int) -> Array | None:
    """None if the model would never have played so."""
    vectors = walker.tree.vectors
    node = vectors.nodes[0]
    for action in log_of(view).tolist():
        node = vectors.nodes[node["first_child"] + (int(node["moves"]) & (1 << action) - 1).bit_count()]
    pattern = sum(1 << place for place, card in enumerate(members(int(node["unseen"]))) if card in view.hand)
    start, size, hidden = (int(node[field][1 - seat]) for field in ("start", "size", "hidden"))
    possible = vectors.order.patterns[hidden, :size] & pattern == 0
    possible &= vectors.standings[start : start + size] != vectors.payoffs.thirty_one
    # The walk's values are weighted by the chance of coming here.
    chance = node["chance"] * walker.reach[start : start + size][possible].sum()
    values = walker.action_values[node["first_view"] + int(vectors.order.places[pattern])]
    return values[: len(view.legal_actions)] / chance if chance else None

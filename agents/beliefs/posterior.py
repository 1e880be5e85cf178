"""The posterior over the rivals' hands, given one seat's view: exact heads-up, and else sampled."""

from collections import defaultdict
from typing import Any

import numpy as np

from scat_env import View
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS, members
from scat_env.checks import whole_number
from scat_env.runtime.view import points
from scat_env.surface import kernel

from .filter import HandFilter, Weighted, as_model, card_set, public_past, score_all

SAMPLES = 1_000
MAX_SAMPLES = 1_000_000


class NoHandFits(ValueError):
    """A model without noise would not have made the rivals' moves with any cards."""


class Belief:
    """The chance of each way in which the rivals' cards may lie. `belief` makes one from a `view`.

    `deals[row, seat]` is a set of cards, as the bits of an integer, and `chances[row]` is that row's chance.
    `exact` says whether the rows are all the possibilities, or a sample. `rivals` lists their seats.
    In the methods, `seat` may be left out where there is one rival.
    """

    def __init__(self, view: View, rivals: tuple[int, ...], deals: Array, chances: Array) -> None:
        self.view, self.rivals, self.deals, self.chances = view, rivals, deals, chances
        self.exact = len(rivals) == 1

    def hands(self, seat: int | None = None, *, most: int | None = None) -> dict[tuple[int, ...], float]:
        """Each hand that the seat may hold, as sorted cards, with its chance. The likeliest comes first.

        With `most`, only so many.
        """
        hands, chances = self._held_by(seat)
        order = np.argsort(-chances, kind="stable")[: None if most is None else whole_number("most", most, 1)]
        return dict(zip(map(members, hands[order].tolist()), chances[order].tolist(), strict=True))

    def cards(self, seat: int | None = None) -> Array:
        """For each of the 52 cards, the chance that the seat holds it."""
        hands, chances = self._held_by(seat)
        return np.array([chances[hands >> card & 1 == 1].sum() for card in range(NUM_CARDS)]).clip(max=1)

    def scores(self, seat: int | None = None) -> dict[float, float]:
        """The chance of each score, lowest first. A seat that must discard has that of its best three."""
        hands, chances = self._held_by(seat)
        public, best = public_past(self.view)[-1:], np.zeros_like(hands)
        taken = int(public["just_taken"][0])
        extra = np.bitwise_count(hands[0]) > HAND_SIZE
        for dropped in [1 << card for card in self.view.rules.deck if card != taken] if extra else [0]:
            rows = np.flatnonzero(hands & dropped == dropped)
            scores = np.empty_like(rows)
            score_all(public, hands[rows] & ~dropped, scores)
            best[rows] = np.maximum(best[rows], scores)
        totals: dict[float, float] = defaultdict(float)
        for halves in np.unique(best):
            totals[points(halves)] += float(chances[best == halves].sum())
        return dict(totals)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """`count` rows of `deals`, each about as often as its chance says."""
        return self.deals[_systematic(self.chances, count, rng)]

    def _held_by(self, seat: int | None) -> Weighted:
        if seat is None and self.exact:
            seat = self.rivals[0]
        if seat not in self.rivals:
            raise ValueError(f"seat must be that of a rival, one of {self.rivals}, not {seat!r}")
        hands, places = np.unique(self.deals[:, int(seat)], return_inverse=True)
        return Weighted(hands, np.bincount(places, self.chances))

    def __repr__(self) -> str:
        return f"Belief(rivals={self.rivals}, deals={len(self.deals)}, exact={self.exact})"


def belief(view: View, model: Any = "grandmaster", *, samples: int = SAMPLES, seed: int = 0) -> Belief:
    """Return the chances of the rivals' hands, given this `view` and that they play like `model`.

    `model` is a RivalModel, or an agent or spec to make one of. With one rival the result is exact. With
    more it is `samples` whole deals, drawn with `seed`. Raises ValueError once the game is over.
    """
    require_view(view)
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    return belief_from(view, as_model(model), samples, np.random.default_rng(whole_number("seed", seed, 0)))


def require_view(view: Any) -> None:
    if not isinstance(view, View):
        raise ValueError(f"a View is needed, such as game.view(seat), not {type(view).__name__}")
    if view.to_move is None:
        raise ValueError("the game is over, so no cards are hidden")


def belief_from(view: View, model: HandFilter, samples: int, rng: np.random.Generator) -> Belief:
    rivals = tuple(seat for seat, playing in enumerate(view.in_game) if playing and seat != view.seat)
    own = card_set(view.hand)
    deals = np.zeros((1, view.rules.num_players), np.int64)
    deals[:, view.seat] = own
    weighed = {seat: model.weigh(view, seat).without(own) for seat in rivals}
    if len(rivals) == 1:
        hands, weights = weighed[rivals[0]]
        if not weights.sum() > 0:
            raise _no_fit(model)
        deals = deals.repeat(len(hands), axis=0)
        deals[:, rivals[0]] = hands
        return Belief(view, rivals, deals, weights / weights.sum())
    order = sorted(rivals, key=lambda seat: _breadth(weighed[seat].weights))  # the best known go first
    for _ in rivals:
        drawn, stuck = _deal_in_turn(deals, {seat: weighed[seat] for seat in order}, samples, rng)
        if stuck is None:
            return Belief(view, rivals, drawn, np.full(samples, 1 / samples))
        # After a reshuffle, a card that another seat is likely to hold may be one that this seat must.
        order.insert(0, order.pop(order.index(stuck)))
    raise _no_fit(model)


def _deal_in_turn(
    deals: Array, weighed: dict[int, Weighted], samples: int, rng: np.random.Generator
) -> tuple[Array, int | None]:
    """The deals, and the first seat for which none of them left a hand, if any.

    The hands are independent but for sharing no card. Each rival in turn is dealt one that fits,
    and a deal is kept in proportion to the weight that it leaves that rival.
    """
    for seat, (hands, weights) in weighed.items():
        dealt = np.bitwise_or.reduce(deals, axis=1)
        room = np.empty(len(deals))
        _weigh_fitting(dealt, hands, weights, room)
        if not room.sum() > 0:
            return deals, seat
        rows, chosen = _systematic(room, samples, rng), np.empty(samples, np.int64)
        _pick_fitting(dealt[rows], hands, weights, room[rows] * rng.random(samples), chosen)
        deals = deals[rows]
        deals[:, seat] = chosen
    return deals, None


def _breadth(weights: Array) -> float:
    """The effective number of hands."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if len(weights) else 0.0


def _no_fit(model: HandFilter) -> NoHandFits:
    return NoHandFits(f"no cards fit the rivals' moves; {model.advice}")


def _systematic(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indices drawn by weight at even steps, which is less noisy than drawing each alone."""
    totals = weights.cumsum()
    marks = (np.arange(count) + rng.random()) / count * totals[-1]
    return totals.searchsorted(marks, side="right").clip(max=np.flatnonzero(weights)[-1])


@kernel
def _weigh_fitting(dealt: Array, hands: Array, weights: Array, room: Array) -> None:
    for row in range(len(dealt)):
        cards, total = dealt[row], 0.0
        for place in range(len(hands)):
            total += weights[place] * (hands[place] & cards == 0)
        room[row] = total


@kernel
def _pick_fitting(dealt: Array, hands: Array, weights: Array, marks: Array, chosen: Array) -> None:
    for row in range(len(dealt)):
        total = 0.0
        for place in range(len(hands)):
            if hands[place] & dealt[row] == 0:
                chosen[row] = hands[place]
                total += weights[place]
                if total > marks[row]:
                    break

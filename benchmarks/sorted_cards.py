"""A two-player observation with its suits and cards sorted, so that positions that play alike look alike."""

from typing import NamedTuple

import torch
from torch import Tensor

from scat_env import DRAW_STOCK, NUM_ACTIONS, Rules, observation_layout
from scat_env.cards import NUM_SUITS, RANK_POINTS
from scat_env.observation import PASSED, THREW, TOOK
from scat_env.rules import MAX_SCORE

AT = observation_layout(2)
_SEATS = ("seat_0", "seat_1")
_BY_CARD = ["hand", "score_without", "buried"]
_BY_SUIT = ["top_suit", "suit_totals", "suit_counts"]
_BY_SUIT += [f"{seat}.{name}" for seat in _SEATS for name in ("took_totals", "threw_best", "passed_best")]
_WHOLE = ["top_points", "score", "score_with_top", "score_steps", "phase", "knocked", "turn"]
_WHOLE += [f"{seat}.{name}" for seat in _SEATS for name in ("dealer", "took_last", "threw_last")]
# Each weight only breaks the ties of those before it.
_SUIT_ORDER = {
    "suit_totals": 1e4,
    "top_suit": 100,
    "seat_1.took_totals": 10,
    "seat_1.threw_best": 1,
    "seat_1.passed_best": 0.01,
}


class Sorted(NamedTuple):
    features: Tensor
    legal: Tensor  # by slot
    actions: Tensor  # the env's action for each slot: the deck's cards in sorted order, then the other moves


class SortedCards:
    """Sorts observations of a game in which only a card's suit and points matter, and not its rank."""

    def __init__(self, rules: Rules) -> None:
        if rules.num_players != 2 or rules.three_of_a_kind or rules.straight_flush:
            raise ValueError("sorted cards need two players, and no three_of_a_kind or straight_flush")
        self.deck = torch.tensor(rules.deck).view(rules.suits, -1)
        self.points = torch.tensor(RANK_POINTS * NUM_SUITS, dtype=torch.float32)

    def __call__(self, observations: Tensor) -> Sorted:
        """The features of each observation, and what each of its action slots stands for."""
        piece = {name: observations[:, place] for name, place in AT.items()}
        top = (piece["top_suit"][:, :, None] * piece["top_rank"][:, None]).flatten(1)
        own, rivals = (piece[f"{seat}.cards"] for seat in _SEATS)
        by_suit = torch.stack([weight * piece[name] for name, weight in _SUIT_ORDER.items()]).sum(0)
        suits = _highest_first(by_suit[:, : len(self.deck)])
        by_card = 64 * self.points + 32 * piece["hand"] + 16 * top + 8 * rivals + own
        cards = self.deck[suits]
        cards = cards.gather(2, _highest_first(by_card.gather(1, cards.flatten(1)).view_as(cards))).flatten(1)
        moves = torch.arange(DRAW_STOCK, NUM_ACTIONS).expand(len(cards), -1)
        actions = torch.cat([cards, moves], dim=1)
        legal = piece["action_mask"].gather(1, actions)
        features = [
            *(plane.gather(1, cards) for plane in (top, *(piece[name] for name in _BY_CARD))),
            *(marks.gather(1, cards) == mark for marks in (own, rivals) for mark in (TOOK, THREW, PASSED)),
            *(piece[name].gather(1, suits) for name in _BY_SUIT),
            *(piece[name] for name in _WHOLE),
            legal,
        ]
        return Sorted(torch.cat(features, dim=1), legal > 0, actions)

    def rival(self, observations: Tensor, actions: Tensor, hands: Tensor) -> Tensor:
        """For a critic alone: features of the rival's `hands`, which are 0 where not yet known."""
        cards = actions[:, : self.deck.numel()]
        held = hands.gather(1, cards)
        totals = (held * self.points[cards]).view(-1, *self.deck.shape).sum(2)
        score, known = totals.amax(1, keepdim=True), held.amax(1, keepdim=True)
        own = [observations[:, AT[name]] for name in ("score", "score_with_top")]
        reachable = torch.cat([*own, observations[:, AT["score_without"]].gather(1, cards)], dim=1)
        leads = (MAX_SCORE * reachable - score).clamp(-1, 1) * (reachable > 0)
        return torch.cat([held, totals / 15, (score - 20) / 5 * known, known, leads * known], dim=1)


def _highest_first(keys: Tensor) -> Tensor:
    return keys.argsort(dim=-1, descending=True, stable=True)

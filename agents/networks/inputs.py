"""Regroups the observation vector by suit and by rival, for a network that shares weights across them."""

import functools
from typing import NamedTuple

import numpy as np
import torch

from scat_env import observation_layout
from scat_env.cards import NUM_CARDS, NUM_SUITS
from scat_env.observation import COMMON_PIECES, SEAT_PIECES, observation_size
from scat_env.rules import MAX_PLAYERS

_BY_SUIT = {
    *("hand", "top_suit", "suit_totals", "suit_counts", "buried"),
    *("cards", "took_totals", "threw_best", "passed_best"),
}
# One point moves these by a few hundredths, which is too little to learn from quickly.
_GAINS = {
    **dict.fromkeys(("score", "score_with_top", "suit_totals", "took_totals", "laps", "draws", "takes"), 3.0),
    **dict.fromkeys(("suit_counts", "players", "cards"), 2.0),
}
_STAKES = ("players", "match", "pays_win", "seat_0.life_steps", "seat_0.pennies")


def table_shape(width: int) -> tuple[int, bool]:
    """The number of players and the `memory` option that give observations of this length."""
    for memory in (True, False):
        for players in range(2, MAX_PLAYERS + 1):
            if observation_size(players, memory) == width:
                return players, memory
    raise ValueError(f"no Scat environment has observations of length {width}")


class Inputs(NamedTuple):
    table: torch.Tensor  # [batch, feature]
    stakes: torch.Tensor  # [batch, feature]: what is played for, whatever the cards
    suits: torch.Tensor  # [batch, suit, feature]
    rivals: torch.Tensor  # [batch, rival, feature]
    rival_suits: torch.Tensor  # [batch, rival, suit, feature]


class Regrouper:
    """Picks the inputs out of observations of one length."""

    def __init__(self, width: int, device: torch.device) -> None:
        self.players, memory = table_shape(width)
        self.layout = observation_layout(self.players, memory)
        common = [piece.name for piece in COMMON_PIECES if piece.name in self.layout]
        common.remove("score_without")  # goes straight to the discards' logits
        seat = [piece.name for piece in SEAT_PIECES if f"seat_0.{piece.name}" in self.layout]
        own = [f"seat_0.{name}" for name in seat if name != "cards"]
        rivals = [[f"seat_{place}.{name}" for name in seat] for place in range(1, self.players)]
        moves = np.arange(width)[self.layout["action_mask"]][NUM_CARDS:]
        places = (  # in the order of Inputs
            np.concatenate([self._plain(common + own), moves]),
            self._plain(list(_STAKES)),
            self._by_suit(common + own),
            np.stack([self._plain(names) for names in rivals]),
            np.stack([self._by_suit(names) for names in rivals]),
        )
        gains = np.ones(width, np.float32)
        for name, where in self.layout.items():
            gains[where] = _GAINS.get(name.rpartition(".")[2], 1.0)
        self.shapes = [part.shape for part in places]
        self._gains = torch.as_tensor(gains, device=device)
        self._places = [torch.as_tensor(part.ravel(), device=device) for part in places]

    def _range(self, name: str) -> np.ndarray:
        return np.arange(self.layout[name].start, self.layout[name].stop)

    def _plain(self, names: list[str]) -> np.ndarray:
        return np.concatenate(
            [self._range(name) for name in names if name.rpartition(".")[2] not in _BY_SUIT]
        )

    def _by_suit(self, names: list[str]) -> np.ndarray:
        parts = [
            self._range(name).reshape(NUM_SUITS, -1) for name in names if name.rpartition(".")[2] in _BY_SUIT
        ]
        return np.concatenate([np.zeros((NUM_SUITS, 0), int), *parts], axis=1)

    def __call__(self, observations: torch.Tensor) -> Inputs:
        scaled, batch = observations * self._gains, len(observations)
        parts = zip(self._places, self.shapes, strict=True)
        return Inputs(
            *(scaled.gather(1, places.expand(batch, -1)).view(batch, *shape) for places, shape in parts)
        )


@functools.cache
def regrouper(width: int, device: torch.device) -> Regrouper:
    with torch.inference_mode(False):  # it is cached, and may serve training later
        return Regrouper(width, device)

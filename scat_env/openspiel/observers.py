"""What OpenSpiel's algorithms are shown of a state, as tensors and as text."""

from typing import Any

import numpy as np
import pyspiel

from ..cards import DRAW_STOCK, KNOCK, NUM_CARDS, PASS, TAKE_DISCARD
from ..observation import observation_layout, observation_size
from ..rules import Rules
from .position import cards_text
from .state import ScatState

_TURN_STARTS = (DRAW_STOCK, TAKE_DISCARD, KNOCK, PASS)


class SeatObserver:
    """The env's observation; with perfect recall, followed by the seat, the deal and every turn."""

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self._pieces = observation_layout(rules.num_players)
        self._place = {card: place for place, card in enumerate(rules.deck)}
        cards, turns = len(rules.deck), rules.max_turns + rules.num_players
        shapes: dict[str, tuple[int, ...]] = {"observation": (observation_size(rules.num_players),)}
        if perfect_recall:
            shapes |= {"seat": (rules.num_players,), "dealt": (cards,), "upcard": (cards,)}
            shapes |= {
                "moves": (turns, len(_TURN_STARTS)),
                "drawn": (turns, cards),
                "discards": (turns, cards),
            }
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        pieces = zip(shapes.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: piece.reshape(shape) for (name, shape), piece in pieces}

    def set_from(self, state: ScatState, player: int) -> None:
        self.tensor.fill(0)
        position = state._position
        if position.game is None:
            return
        self.dict["observation"][:] = state.view(player).observation()
        if not self._perfect_recall:
            return
        self.dict["seat"][player] = self.dict["upcard"][self._place[position.dealt[-1]]] = 1
        self.dict["dealt"][[self._place[card] for card in position.seen_in_deal(player)]] = 1
        turn = -1
        for seat, action, drawn in position.moves[position.blind_moves :]:
            if action < NUM_CARDS:
                self.dict["discards"][turn, self._place[action]] = 1
                continue
            turn += 1
            self.dict["moves"][turn, _TURN_STARTS.index(action)] = 1
            if drawn is not None and seat == player:
                self.dict["drawn"][turn, self._place[drawn]] = 1

    def string_from(self, state: ScatState, player: int) -> str:
        position = state._position
        if self._perfect_recall or position.game is None:
            return f"seat {player}; {position.story([player])}"
        # Written from the tensor, so that equal strings mean equal tensors, and so equal legal actions.
        view = state.view(player)
        vector, parts = view.observation(), [str(view)]
        for name, where in self._pieces.items():
            if numbers := [f"{place}={value:.6g}" for place, value in enumerate(vector[where]) if value]:
                parts.append(f"{name} {' '.join(numbers)}")
        return "; ".join(parts)


class TextObserver:
    """Any other choice of public moves and private cards, such as the public ones alone. It has no tensor."""

    tensor = None

    def __init__(self, public_info: bool, private_info: Any) -> None:
        self._public_info, self._private_info = public_info, private_info
        self.dict: dict[str, Any] = {}

    def set_from(self, state: ScatState, player: int) -> None:
        pass

    def string_from(self, state: ScatState, player: int) -> str:
        position = state._position
        seats = {
            pyspiel.PrivateInfoType.NONE: [],
            pyspiel.PrivateInfoType.SINGLE_PLAYER: [player],
            pyspiel.PrivateInfoType.ALL_PLAYERS: list(range(position.rules.num_players)),
        }[self._private_info]
        if self._public_info:
            return position.story(seats)
        return "; ".join(f"{seat} gets {cards_text(position.seen_in_private(seat))}" for seat in seats)

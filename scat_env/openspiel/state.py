"""A position behind OpenSpiel's interface for states."""

import random
from collections.abc import Callable
from typing import TYPE_CHECKING

import pyspiel

from ..cards import action_text, card_text
from ..runtime.view import View
from .position import CHANCE, TERMINAL, Position, other_cards

if TYPE_CHECKING:
    from .game import ScatGame


class ScatState(pyspiel.State):
    """A `pyspiel.State` of one hand, from the game's `new_initial_state()`."""

    def __init__(self, game: "ScatGame") -> None:
        super().__init__(game)
        self._position = Position(game.rules, game.dealer)

    def current_player(self) -> int:
        return self._position.player

    def is_terminal(self) -> bool:
        return self._position.player == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(self._position.chances().items())

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._position.game.legal_actions) if self._position.game else []

    def _apply_action(self, action: int) -> None:
        self._position = self._position.after(action)

    def returns(self) -> list[float]:
        game = self._position.game
        return list(game.returns) if game else [0.0] * self._position.rules.num_players

    def _action_to_string(self, player: int, action: int) -> str:
        if player != CHANCE:
            return action_text(action)
        return f"seat {action} deals" if self._position.dealer is None else card_text(action)

    def view(self, seat: int | None = None) -> View:
        """Return the view of this `seat`, as this package's agents take it; by default, the mover's."""
        if self._position.game is None:
            raise ValueError("there is no view before the deal is complete")
        if seat is None and not self.is_player_node():
            raise ValueError("no seat is to move here, so say whose view you want")
        return self._position.game.view(self.current_player() if seat is None else seat)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "ScatState":
        """One of the states that this player cannot tell from this one, each with equal chance."""
        position, rng = self._position, random.Random(sampler())
        while True:  # until no other cards would have made a 31, or forbidden a knock
            state = self._replayed(other_cards(position, player, rng))
            if state is not None and state._position.story([player]) == position.story([player]):
                return state

    def _replayed(self, cards: list[int]) -> "ScatState | None":
        """The same moves with other cards, if the rules allow them."""
        state, remaining = self.get_game().new_initial_state(), iter(cards)
        for step in self.full_history():
            is_card = step.player == CHANCE and state._position.dealer is not None
            action = next(remaining) if is_card else step.action
            if state.current_player() != step.player or action not in state.legal_actions():
                return None
            state.apply_action(action)
        return state if state.current_player() == self.current_player() else None

    def __str__(self) -> str:
        return self._position.story(range(self._position.rules.num_players))

"""One episode in the terminal."""

from collections.abc import Sequence

from scat_env import DRAW_STOCK, TAKE_DISCARD, Game, View
from scat_env.cards import NUM_CARDS
from scat_env.runtime.history import Move

from .players import Bot, Person
from .screen import Screen

PERSONS_SEAT = 0


def play_match(game: Game, players: Sequence[Person | Bot], screen: Screen, actions: list[int]) -> None:
    """Play to the end, with `actions` kept up to date for a caller who is left with half a game."""
    view = game.view(PERSONS_SEAT)
    screen.deal(view)
    while game.to_move is not None:
        seat, before = game.to_move, view
        action = players[seat].choose(game.view(seat))
        game.step(action)
        actions.append(action)
        view = game.view(PERSONS_SEAT)
        watching = before.in_game[PERSONS_SEAT]  # once out, the person is told only how the hands end
        if watching and before.phase != "show":
            screen.move(Move(seat, action, _card_seen(action, before, view)))
        if view.hands > before.hands:
            screen.showdown(view)
            if view.phase != "over" and view.in_game[PERSONS_SEAT]:
                screen.deal(view)


def _card_seen(action: int, before: View, after: View) -> int | None:
    if action == DRAW_STOCK:
        return next((card for card in after.hand if card not in before.hand), None)
    return action if action < NUM_CARDS else before.top if action == TAKE_DISCARD else None

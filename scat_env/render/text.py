"""A table in words."""

from collections.abc import Sequence

from ..cards import TAKE_DISCARD, action_text, card_text
from ..view import View

_ENDINGS = {
    "knock": "a knock",
    "thirty_one": "a 31",
    "throw_down": "a throw down",
    "stock_out": "the stock running out",
    "max_turns": "the turn limit",
    "redeal": "a redeal",
}


def cards_text(cards: Sequence[int]) -> str:
    return " ".join(map(card_text, cards))


def seat_text(view: View, seat: int) -> str:
    if not view.in_game[seat]:
        return "out"
    roles = {"dealer": view.dealer, "knocked": view.knocker, "to move": view.to_move}
    return ", ".join([f"lives {view.lives[seat]}", *(role for role in roles if roles[role] == seat)])


def last_move_text(view: View) -> str:
    if not view.history:
        return ""
    seat, action, card = view.history[-1]
    taken = f" ({card_text(card)})" if action == TAKE_DISCARD and card is not None else ""
    return f"last move: player_{seat}, {action_text(action)}{taken}"


def last_hand_text(view: View) -> str:
    result = view.last_hand
    if result is None:
        return ""
    losers = [f"player_{seat} lost {loss}" for seat, loss in enumerate(result.losses) if loss]
    return f"hand {view.hands} ended by {_ENDINGS[result.reason]}: {', '.join(losers) or 'nobody lost'}"


def table_text(view: View, cards: Sequence[Sequence[int]]) -> str:
    top = "none" if view.top is None else card_text(view.top)
    lines = [f"turn {view.turn}, stock {view.stock_size}, top discard {top}"]
    lines += [
        f"player_{seat}  {cards_text(held):<15} {seat_text(view, seat)}" for seat, held in enumerate(cards)
    ]
    return "\n".join(filter(None, [*lines, last_move_text(view), last_hand_text(view)]))

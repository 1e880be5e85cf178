"""A table as text."""

from ..cards import card_text
from .sight import Sight
from .words import deed, pennies_text, phrase_text, showdown_phrases


def table_text(sight: Sight) -> str:
    view = sight.view
    top = "none" if view.top is None else card_text(view.top)
    lines = [f"turn {view.turn}, stock {view.stock_size}, top discard {top}"]
    roles = {"dealer": view.dealer, "knocked": view.knocker, "to move": view.to_move}
    for seat, name in enumerate(sight.names):
        cards = " ".join("??" if card is None else card_text(card) for card in sight.cards[seat])
        notes = [pennies_text(view, seat), *(role for role in roles if roles[role] == seat)]
        lines.append(f"{name}  {cards:<15} {', '.join(notes)}")
    lines += [f"last move: {sight.names[move.seat]} {phrase_text(deed(move))}" for move in view.history[-1:]]
    return "\n".join([*lines, *map(phrase_text, showdown_phrases(view, sight.names))])

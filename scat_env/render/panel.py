"""The panel beside the table: this hand's turns, and the hand that is not on the table."""

from collections.abc import Sequence

from pygame import Surface

from .brushes import GOLD, IVORY, MIST, ROSE, SLATE, STEEL, lettering, phrase_lettering, put
from .layout import PANEL
from .pieces import card_chip
from .sight import Cards, Sight
from .words import ending_text, losers_text, turns

_LEFT, _RIGHT = PANEL.left + 16, PANEL.right - 16
_WIDTH = _RIGHT - _LEFT
_TURNS_TOP, _HEADING, _TURN, _ROW, _NOTE = 68, 32, 40, 26, 20


def draw_panel(surface: Surface, sight: Sight, showdown: bool) -> None:
    view = sight.view
    surface.fill(SLATE, PANEL)
    surface.fill(STEEL, (PANEL.left, 0, 1, PANEL.height))
    put(surface, lettering("SCAT", 40, GOLD), midleft=(_LEFT, 34))
    put(surface, lettering(f"hand {view.hands + (not showdown)}", 24, IVORY), midright=(_RIGHT, 36))
    if showdown and view.phase != "over":
        _draw_next_deal(surface, sight)
    else:
        _draw_turns(surface, sight, PANEL.bottom if showdown else _draw_last_hand(surface, sight))


def _draw_heading(surface: Surface, top: int, text: str) -> int:
    """This and the like return the top of the next line."""
    surface.fill(STEEL, (_LEFT, top, _WIDTH, 1))
    put(surface, lettering(text, 18, GOLD), topleft=(_LEFT, top + 11))
    return top + _HEADING


def _draw_row(
    surface: Surface, top: int, name: str, cards: Cards, score: float | None = None, lost: bool = False
) -> int:
    middle, colour = top + _ROW // 2, ROSE if lost else IVORY
    put(surface, lettering(name, 19, colour, 72), midleft=(_LEFT, middle))
    for index, card in enumerate(cards):
        put(surface, card_chip(card), midleft=(_LEFT + 76 + 36 * index, middle))
    if score is not None:
        put(
            surface,
            lettering(str(score), 21 if score == int(score) else 17, colour),
            midright=(_RIGHT, middle),
        )
    return top + _ROW


def _draw_turns(surface: Surface, sight: Sight, bottom: int) -> None:
    top = _draw_heading(surface, _TURNS_TOP, "TURNS")
    latest = turns(sight.view.history)[-((bottom - top) // _TURN) :]
    for index, (seat, phrase) in enumerate(latest, 1):
        colour = IVORY if index == len(latest) else MIST
        put(surface, lettering(sight.names[seat], 18, colour, _WIDTH), topleft=(_LEFT, top + 2))
        put(surface, phrase_lettering(phrase, 21, colour), topleft=(_LEFT, top + 14))
        top += _TURN


def _draw_last_hand(surface: Surface, sight: Sight) -> int:
    """At the foot of the panel. Returns where it starts."""
    result = sight.view.last_hand
    if result is None:
        return PANEL.bottom
    seats = [seat for seat, cards in enumerate(result.cards) if cards]
    notes: Sequence[str] = (ending_text(result, sight.names), losers_text(result, sight.names))
    start = PANEL.bottom - 16 - _HEADING - _ROW * len(seats) - _NOTE * len(notes)
    top = _draw_heading(surface, start, "LAST HAND")
    for seat in seats:
        lost = result.losses[seat] > 0
        top = _draw_row(surface, top, sight.names[seat], result.cards[seat], result.scores[seat], lost)
    for index, note in enumerate(notes):
        put(surface, lettering(note, 19, MIST, _WIDTH), topleft=(_LEFT, top + 8 + _NOTE * index))
    return start


def _draw_next_deal(surface: Surface, sight: Sight) -> None:
    top = _draw_heading(surface, _TURNS_TOP, "NEXT HAND")
    for seat, cards in enumerate(sight.cards):
        if cards:
            top = _draw_row(surface, top, sight.names[seat], cards, sight.score(seat))
    _draw_row(surface, top + 8, "discard", (sight.view.top,))

"""A seat's cards, name, pennies and markers."""

from pygame import Rect, Surface

from ..runtime.view import HandResult
from .brushes import (
    GOLD,
    INK,
    IVORY,
    MIST,
    NIGHT,
    RED,
    ROSE,
    SLATE,
    STEEL,
    Colour,
    badge,
    box,
    lettering,
    put,
)
from .layout import Place
from .pieces import lay_card, penny
from .sight import Cards, Sight
from .words import loss_text, pennies_text, winner

_MOST_PENNIES_DRAWN = 4
_PENNY = 17
_FAN_DEGREES = 4


def draw_seat_in_play(surface: Surface, place: Place, sight: Sight, seat: int) -> None:
    view = sight.view
    _draw_fan(surface, place, sight.cards[seat])
    _draw_plate(surface, place.plate, sight, seat, sight.score(seat), GOLD if seat == view.to_move else None)
    if seat == view.dealer:
        put(surface, badge("D", 20, INK, IVORY, MIST), center=(place.plate.left + 2, place.plate.top + 2))
    if seat == view.knocker:
        _draw_ribbon(surface, place, "KNOCKED", INK, GOLD)


def draw_seat_at_showdown(
    surface: Surface, place: Place, sight: Sight, seat: int, result: HandResult
) -> None:
    loss, score, won = result.losses[seat], result.scores[seat], seat == winner(sight.view)
    _draw_fan(surface, place, result.cards[seat])
    _draw_plate(surface, place.plate, sight, seat, score, ROSE if loss else GOLD if won else None)
    if loss:
        _draw_ribbon(surface, place, loss_text(loss).upper(), IVORY, RED)
    elif won:
        _draw_ribbon(surface, place, "WINNER", INK, GOLD)
    elif score == 31:
        _draw_ribbon(surface, place, "THIRTY-ONE", INK, GOLD)
    elif seat == result.knocker:
        _draw_ribbon(surface, place, "THREW DOWN" if result.reason == "throw_down" else "KNOCKED", INK, GOLD)


def _draw_fan(surface: Surface, place: Place, cards: Cards) -> None:
    spread = place.cards.width - 1.1 * place.card_width
    for index, card in enumerate(cards):
        offset = index - (len(cards) - 1) / 2
        step = min(place.card_width, spread / (len(cards) - 1))
        centre = (
            place.cards.centerx + offset * step,
            place.cards.centery - 2 + place.card_width * offset**2 / 30,
        )
        lay_card(surface, card, place.card_width, centre, -_FAN_DEGREES * offset)


def _draw_plate(
    surface: Surface, plate: Rect, sight: Sight, seat: int, score: float | None, glow: Colour | None
) -> None:
    view = sight.view
    put(surface, box(*plate.size, 12, SLATE, glow or STEEL, 2 if glow else 1), topleft=plate.topleft)
    name = lettering(sight.names[seat], 23, IVORY if view.in_game[seat] else MIST, plate.width - 58)
    left, pennies, line = plate.left + 15, view.lives[seat], plate.top + 33
    put(surface, name, midleft=(left, plate.top + 15))
    if view.rules.episode == "series":
        put(surface, lettering(pennies_text(view, seat), 19, MIST), midleft=(left, line))
    elif pennies == 0:
        put(
            surface,
            lettering(pennies_text(view, seat), 19, ROSE if view.in_game[seat] else MIST),
            midleft=(left, line),
        )
    elif pennies > _MOST_PENNIES_DRAWN:
        put(surface, penny(_PENNY), midleft=(left, line))
        put(surface, lettering(f"× {pennies}", 20, IVORY), midleft=(left + _PENNY + 4, line + 1))
    else:
        for index in range(pennies):
            put(surface, penny(_PENNY), midleft=(left + index * (_PENNY + 2), line))
    if score is not None:
        disc = put(surface, box(34, 34, 9, NIGHT), midright=(plate.right - 6, plate.centery))
        digits = lettering(str(score), 28 if score == int(score) else 21, glow or IVORY)
        put(surface, digits, center=(disc.centerx, disc.centery + 1))


def _draw_ribbon(surface: Surface, place: Place, text: str, ink: Colour, fill: Colour) -> None:
    """Across the foot of the cards, where it hides no rank or suit."""
    ribbon = badge(text, 22 if place.card_width > 70 else 18, ink, fill, NIGHT)
    put(surface, ribbon, midbottom=(place.cards.centerx, place.cards.bottom - 3))

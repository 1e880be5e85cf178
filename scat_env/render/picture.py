"""The picture of a table, with its seats and its side panel, and the window that shows it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame
from pygame import Rect, Surface

from ..arrays import Array
from ..cards import DRAW_STOCK, NUM_CARDS, TAKE_DISCARD
from ..runtime.view import HandResult
from .sprites import (
    GOLD,
    INK,
    IVORY,
    MINT,
    MIST,
    NIGHT,
    RED,
    ROSE,
    SLATE,
    STEEL,
    Colour,
    badge,
    box,
    card_chip,
    card_height,
    lay_card,
    lettering,
    penny,
    phrase_lettering,
    put,
)
from .text import Cards, Phrase, Sight, deed, ending_text, losers_text, loss_text, pennies_text, turns, winner

SIZE = (1024, 640)  # multiples of 16, as video encoders like
ROOM = Rect(0, 0, 784, 640)
PANEL = Rect(784, 0, 240, 640)
TABLE = ROOM.inflate(-36, -76)
PLATE_HEIGHT = 46

# By table size: the width of a card, and the seats' centres clockwise from the nearest, as -1 to 1.
_SEATINGS: dict[int, tuple[int, tuple[tuple[float, float], ...]]] = {
    2: (100, ((0, 1), (0, -1))),
    3: (82, ((0, 1), (-0.66, -0.96), (0.66, -0.96))),
    4: (74, ((0, 1), (-1, 0), (0, -1), (1, 0))),
    5: (72, ((0, 1), (-1, 0.25), (-0.5, -1), (0.5, -1), (1, 0.25))),
    6: (66, ((0, 1), (-0.92, 0.5), (-0.92, -0.5), (0, -1), (0.92, -0.5), (0.92, 0.5))),
    7: (60, ((0, 1), (-0.85, 0.64), (-1, -0.25), (-0.38, -1), (0.38, -1), (1, -0.25), (0.85, 0.64))),
    8: (58, ((0, 1), (-0.66, 0.84), (-1, 0), (-0.66, -0.84), (0, -1), (0.66, -0.84), (1, 0), (0.66, 0.84))),
    9: (
        54,
        (
            *((0, 1), (-0.58, 0.92), (-1, 0.25), (-0.92, -0.52), (-0.32, -1)),
            *((0.32, -1), (0.92, -0.52), (1, 0.25), (0.58, 0.92)),
        ),
    ),
}
_MARGIN = 14
_ROOMY, _SNUG = 3.2, 2.5  # a seat's width, in cards

_FELT, _DEEP_FELT, _STITCH = (30, 122, 84), (13, 62, 45), (74, 156, 116)
# From the floor inwards: how far inside the table's edge each ring starts, and its colour.
_RINGS: tuple[tuple[float, Colour], ...] = (
    (0, (52, 30, 18)),
    (2, (112, 68, 38)),
    (6, (134, 84, 48)),
    (13, (104, 62, 35)),
    (19, (206, 164, 84)),
    (21, _FELT),
    (52, _STITCH),
    (53.5, _FELT),
)
_CORNER_RADIUS = 230
_PILE_WIDTH = 84
_CARDS_PER_LAYER = 10  # of the stock's thickness

_MOST_PENNIES_DRAWN = 4
_PENNY = 17
_FAN_DEGREES = 4

_LEFT, _RIGHT = PANEL.left + 16, PANEL.right - 16
_WIDTH = _RIGHT - _LEFT
_TURNS_TOP, _HEADING, _TURN, _ROW, _NOTE = 68, 32, 40, 26, 20


class Place(NamedTuple):
    """One seat's share of the picture."""

    card_width: int
    cards: Rect
    plate: Rect


def places(players: int) -> list[Place]:
    """Clockwise from the nearest seat."""
    card_width, centres = _SEATINGS[players]
    width, height = (
        max(152, round(card_width * (_ROOMY if players <= 3 else _SNUG))),
        card_height(card_width) + 8,
    )
    reach_x = (ROOM.width - width) / 2 - _MARGIN
    reach_y = (ROOM.height - height - PLATE_HEIGHT) / 2 - _MARGIN
    found = []
    for x, y in centres:
        whole = Rect(0, 0, width, height + PLATE_HEIGHT)
        whole.center = (round(ROOM.centerx + x * reach_x), round(ROOM.centery + y * reach_y))
        cards, plate = Rect(0, 0, width, height), Rect(0, 0, min(width, 184), PLATE_HEIGHT)
        if y < -0.75:  # across the table, a player sits beyond the cards
            plate.midtop, cards.midbottom = whole.midtop, whole.midbottom
        else:
            cards.midtop, plate.midbottom = whole.midtop, whole.midbottom
        found.append(Place(card_width, cards, plate))
    return found


def draw_picture(sight: Sight, showdown: bool) -> Surface:
    """The hand in play, or with `showdown` the one that ended last."""
    surface, view = _empty_table().copy(), sight.view
    result = view.last_hand if showdown else None
    seating = places(len(sight.names))
    for step, place in enumerate(seating):
        seat = (view.seat + step) % len(seating)
        if result is None:
            draw_seat_in_play(surface, place, sight, seat)
        else:
            draw_seat_at_showdown(surface, place, sight, seat, result)
    if result is None:
        _draw_piles(surface, sight)
    else:
        _draw_verdict(surface, sight, result)
    draw_panel(surface, sight, result is not None)
    return surface


def pixels(surface: Surface) -> Array:
    width, height = surface.get_size()
    return np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8).reshape(height, width, 3).copy()


@functools.cache
def _empty_table() -> Surface:
    x, y = np.abs(np.indices(SIZE, np.float32) + 0.5 - np.reshape(TABLE.center, (2, 1, 1)).astype(np.float32))
    beyond_x, beyond_y = x - TABLE.width / 2 + _CORNER_RADIUS, y - TABLE.height / 2 + _CORNER_RADIUS
    depth = (_CORNER_RADIUS - np.hypot(beyond_x.clip(0), beyond_y.clip(0)))[..., None]
    image = np.full((*SIZE, 3), NIGHT, np.float32)
    for start, colour in _RINGS:
        image += (np.array(colour, np.float32) - image) * (depth - start + 0.5).clip(0, 1)
    on_felt = (depth - 21).clip(0, 1)
    lamplight = 1.08 - 0.36 * ((2 * x / TABLE.width) ** 2 + (2 * y / TABLE.height) ** 2)[..., None]
    rail_shadow = 1 - 0.35 * ((35 - depth) / 14).clip(0, 1) ** 2
    image *= 1 + on_felt * (lamplight * rail_shadow - 1)
    surface = Surface(SIZE, depth=32)
    pygame.surfarray.blit_array(surface, image.round().astype(np.uint8))
    return surface


def _draw_piles(surface: Surface, sight: Sight) -> None:
    view, width = sight.view, _PILE_WIDTH
    stock, pile = Rect(0, 0, width, card_height(width)), Rect(0, 0, width, card_height(width))
    stock.midright, pile.midleft = (
        (ROOM.centerx - 12, ROOM.centery - 26),
        (ROOM.centerx + 12, ROOM.centery - 26),
    )
    last = view.history[-1] if view.history else None
    touched = None
    if last is not None and (last.action < NUM_CARDS or last.action in (DRAW_STOCK, TAKE_DISCARD)):
        touched = stock if last.action == DRAW_STOCK else pile
    for area, text in ((stock, f"stock {view.stock_size}"), (pile, "discard")):
        outline = GOLD if area is touched else _STITCH
        put(
            surface,
            box(area.width + 12, area.height + 12, 12, (*_DEEP_FELT, 90), outline, 2),
            center=area.center,
        )
        put(surface, lettering(text, 19, MINT), midtop=(area.centerx, area.bottom + 10))
    for layer in range(-(-view.stock_size // _CARDS_PER_LAYER)):
        lay_card(surface, None, width, (stock.centerx + 1 - layer, stock.centery + 1 - layer))
    if view.buried:
        lay_card(surface, None, width, pile.center, 4)
    if view.top is not None:
        lay_card(surface, view.top, width, pile.center)
    news: Phrase = (
        (sight.names[view.dealer], "dealt") if last is None else (sight.names[last.seat], *deed(last))
    )
    caption = phrase_lettering(news, 25, IVORY, 140)
    area = put(
        surface, box(caption.get_width() + 32, 32, 16, _DEEP_FELT), midtop=(ROOM.centerx, pile.bottom + 29)
    )
    put(surface, caption, center=(area.centerx, area.centery + 1))


def _draw_verdict(surface: Surface, sight: Sight, result: HandResult) -> None:
    lines = [ending_text(result, sight.names), losers_text(result, sight.names)]
    if (last_in := winner(sight.view)) is not None:
        lines.append(f"{sight.names[last_in]} won the match")
    plaque = put(surface, box(320, 76 + 26 * len(lines), 18, _DEEP_FELT, GOLD, 2), center=ROOM.center)
    title = "THIRTY-ONE" if result.reason == "thirty_one" else "SHOWDOWN"
    put(surface, lettering(title, 40, GOLD), center=(plaque.centerx, plaque.top + 36))
    for index, line in enumerate(lines):
        words = lettering(line, 24, IVORY, plaque.width - 28)
        put(surface, words, center=(plaque.centerx, plaque.top + 72 + 26 * index))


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


class Window:
    def __init__(self, frames_per_second: int) -> None:
        self._clock = pygame.time.Clock()
        self._frames_per_second = frames_per_second
        self._dismissed = False

    def show(self, picture: pygame.Surface, frames: int = 1) -> None:
        """Once a person has closed the window, the game goes on unseen and at full speed."""
        for _ in range(frames):
            if self._dismissed:
                return
            pygame.display.init()
            screen = pygame.display.get_surface()
            if screen is None or screen.get_size() != picture.get_size():
                screen = pygame.display.set_mode(picture.get_size())
                pygame.display.set_caption("Scat")
            screen.blit(picture, (0, 0))
            pygame.display.flip()
            self._clock.tick(self._frames_per_second)
            if any(event.type == pygame.QUIT for event in pygame.event.get()):
                self.close()

    def close(self) -> None:
        self._dismissed = True
        pygame.display.quit()

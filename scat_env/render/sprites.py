"""Colours, lettering, cards and pennies. Surfaces from here are cached, so never draw on one.

A card's details are placed in hundredths of its width.
"""

import functools
import math
from typing import Any, TypeAlias

import pygame
from pygame import Surface

from ..cards import NUM_RANKS, RANKS
from .text import Phrase

Colour: TypeAlias = tuple[int, ...]
Point: TypeAlias = tuple[float, float]

NIGHT, SLATE, STEEL = (17, 23, 30), (27, 36, 46), (62, 77, 92)
IVORY, MIST, INK = (252, 249, 240), (150, 168, 180), (28, 30, 38)
GOLD, RED, ROSE, NAVY = (240, 194, 92), (200, 38, 48), (255, 128, 124), (36, 62, 122)
MINT = (158, 208, 180)

SPADES, HEARTS, DIAMONDS, CLUBS = range(4)
ZOOM = 4  # shapes are drawn this much larger and then shrunk, which smooths their edges
_CURVE_POINTS = 96

_HEIGHT = 140
_MIDDLE = (50, _HEIGHT / 2)
_NARROWEST_WITH_PIPS = 80  # pixels; a smaller card reads better with one large sign
_EDGE, _PARCHMENT, _BRASS, _SKY = (168, 164, 152), (248, 234, 196), (214, 160, 52), (96, 128, 196)
_COPPER, _DARK_COPPER, _BRIGHT_COPPER = (208, 124, 70), (128, 66, 34), (244, 176, 122)

# By rank: the heights (-1 to 1) of the pips that come in pairs, and of those on the middle line.
_PIP_ROWS: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "2": ((), (-1, 1)),
    "3": ((), (-1, 0, 1)),
    "4": ((-1, 1), ()),
    "5": ((-1, 1), (0,)),
    "6": ((-1, 0, 1), ()),
    "7": ((-1, 0, 1), (-0.5,)),
    "8": ((-1, 0, 1), (-0.5, 0.5)),
    "9": ((-1, -1 / 3, 1 / 3, 1), (0,)),
    "10": ((-1, -1 / 3, 1 / 3, 1), (-2 / 3, 2 / 3)),
}
# The upper outline of each court card's crown. Every other point is a tip, and carries a jewel.
_CROWNS: dict[str, tuple[Point, ...]] = {
    "J": ((38, 60), (40, 56), (50, 46), (60, 56), (62, 60)),
    "Q": ((33, 50), (40, 57), (41, 43), (46, 55), (50, 39), (54, 55), (59, 43), (60, 57), (67, 50)),
    "K": ((33, 42), (42, 54), (50, 37), (58, 54), (67, 42)),
}


def canvas(width: float, height: float, fringe: Colour = NIGHT) -> Surface:
    """A clear surface. Shrinking blends its hidden colour, `fringe`, into the edges of what is drawn."""
    surface = Surface((round(width), round(height)), pygame.SRCALPHA)
    surface.fill((*fringe[:3], 0))
    return surface


def shrink(large: Surface) -> Surface:
    return pygame.transform.smoothscale(large, (large.get_width() // ZOOM, large.get_height() // ZOOM))


def put(surface: Surface, sprite: Surface, **anchor: Any) -> pygame.Rect:
    """Draw a sprite at a place such as `center=(x, y)`, and return the area that it covers."""
    area = sprite.get_rect(**anchor)
    surface.blit(sprite, area)
    return area


def is_red(card: int) -> bool:
    return card // NUM_RANKS in (HEARTS, DIAMONDS)


def _heart() -> list[Point]:
    """Like the other outlines, it fills the square from -1 to 1."""
    outline = []
    for step in range(_CURVE_POINTS):
        turn = math.tau * step / _CURVE_POINTS
        drop = 13 * math.cos(turn) - 5 * math.cos(2 * turn) - 2 * math.cos(3 * turn) - math.cos(4 * turn)
        sine = math.sin(turn)
        outline.append((0.96 * math.copysign(abs(sine) ** 2.4, sine), -(drop + 2.5) / 14.5))
    return outline


def _circle(x: float, y: float, radius: float) -> list[Point]:
    turns = (math.tau * step / _CURVE_POINTS for step in range(_CURVE_POINTS))
    return [(x + radius * math.cos(turn), y + radius * math.sin(turn)) for turn in turns]


def _outlines(suit: int) -> list[list[Point]]:
    flare = [(0.06 + 0.34 * (step / 8) ** 3, step / 8) for step in range(9)]
    stem = flare + [(-x, y) for x, y in reversed(flare)]
    if suit == SPADES:
        return [[(0.92 * x, -0.82 * y - 0.18) for x, y in _heart()], stem]
    if suit == HEARTS:
        return [_heart()]
    if suit == DIAMONDS:
        return [[(0.82 * x * abs(x) ** 1.3, y * abs(y) ** 1.3) for x, y in _circle(0, 0, 1)]]
    leaves = [_circle(x, y, 0.45) for x, y in ((0, -0.54), (-0.53, 0.2), (0.53, 0.2))]
    return [*leaves, _circle(0, 0, 0.25), stem]


@functools.lru_cache(maxsize=256)
def suit_sign(suit: int, size: int, colour: Colour) -> Surface:
    large, half = canvas(size * ZOOM, size * ZOOM, colour), (size * ZOOM - 1) / 2
    for outline in _outlines(suit):
        pygame.draw.polygon(large, colour, [(half * (1 + x), half * (1 + y)) for x, y in outline])
    return shrink(large)


@functools.lru_cache(maxsize=256)
def box(
    width: int, height: int, radius: int, fill: Colour, edge: Colour | None = None, rim: int = 1
) -> Surface:
    large = canvas(width * ZOOM, height * ZOOM, edge or fill)
    pygame.draw.rect(large, edge or fill, large.get_rect(), border_radius=radius * ZOOM)
    if edge:
        inside = large.get_rect().inflate(-2 * rim * ZOOM, -2 * rim * ZOOM)
        pygame.draw.rect(large, fill, inside, border_radius=(radius - rim) * ZOOM)
    return shrink(large)


@functools.lru_cache(maxsize=1024)
def lettering(text: str, size: int, colour: Colour, widest: int = 1000) -> Surface:
    """Text in the font that comes with pygame. What is too wide is set smaller, then loses its middle."""
    pygame.font.init()  # fonts are not kept, as a user's pygame.quit() would spoil them
    size, room = size * ZOOM, widest * ZOOM  # small type is spaced unevenly unless it too is shrunk
    font = pygame.font.Font(None, size)
    if font.size(text)[0] > room:
        font = pygame.font.Font(None, max(size * room // font.size(text)[0] - 1, size * 4 // 5))
    shown, kept = text, min(len(text), widest) // 2
    while kept > 1 and font.size(shown)[0] > room:
        kept -= 1
        shown = f"{text[:kept]}…{text[-kept:]}"
    return shrink(font.render(shown if font.size(shown)[0] >= ZOOM else "?", True, colour))


@functools.lru_cache(maxsize=256)
def phrase_lettering(phrase: Phrase, size: int, colour: Colour, widest: int = 1000) -> Surface:
    """For a dark ground. `widest` limits each of its parts."""
    pieces = [
        lettering(part, size, colour, widest) if isinstance(part, str) else _card_lettering(part, size)
        for part in phrase
    ]
    space, left = size // 5, 0
    line = canvas(sum(piece.get_width() + space for piece in pieces) - space, size, colour)
    for piece in pieces:
        left = put(line, piece, midleft=(left, size // 2)).right + space
    return line


def _card_lettering(card: int, size: int) -> Surface:
    ink = ROSE if is_red(card) else IVORY
    rank, sign = (
        lettering(RANKS[card % NUM_RANKS], size, ink),
        suit_sign(card // NUM_RANKS, size * 4 // 7, ink),
    )
    both = canvas(rank.get_width() + 1 + sign.get_width(), rank.get_height(), ink)
    put(both, rank, topleft=(0, 0))
    put(both, sign, topright=(both.get_width(), 0))
    return both


def badge(text: str, size: int, ink: Colour, fill: Colour, edge: Colour | None = None) -> Surface:
    """Text in a pill, which is a disc if the text is short."""
    words, height = lettering(text, size, ink), size + 4
    width = height if len(text) <= 2 else words.get_width() + height * 2 // 3
    pill = box(width, height, height // 2, fill, edge).copy()
    put(pill, words, center=(width / 2, height / 2 + 1))
    return pill


def card_height(width: int) -> int:
    return width * _HEIGHT // 100


@functools.lru_cache(maxsize=512)
def card_sprite(card: int | None, width: int) -> Surface:
    """A card's face, or with None the back."""
    large = canvas(width * ZOOM, card_height(width) * ZOOM, _EDGE)
    unit, whole = width * ZOOM / 100, large.get_rect()
    pygame.draw.rect(large, _EDGE, whole, border_radius=round(9 * unit))
    pygame.draw.rect(large, IVORY, whole.inflate(-2 * ZOOM, -2 * ZOOM), border_radius=round(8 * unit))
    if card is None:
        _draw_back(large, unit)
    else:
        draw_face = _draw_full_face if width >= _NARROWEST_WITH_PIPS else _draw_plain_face
        draw_face(large, unit, card // NUM_RANKS, RANKS[card % NUM_RANKS], RED if is_red(card) else INK)
    return shrink(large)


def _scaled(point: Point, unit: float) -> Point:
    return point[0] * unit, point[1] * unit


def _draw_back(large: Surface, unit: float) -> None:
    field = large.get_rect().inflate(-12 * unit, -12 * unit)
    pygame.draw.rect(large, NAVY, field, border_radius=round(5 * unit))
    lattice = field.inflate(-10 * unit, -10 * unit)
    large.set_clip(lattice)
    for left in range(-_HEIGHT, 100, 16):
        for top, bottom in ((0, _HEIGHT), (_HEIGHT, 0)):
            ends = _scaled((left, top), unit), _scaled((left + _HEIGHT, bottom), unit)
            pygame.draw.line(large, _SKY, *ends, round(1.8 * unit))
    large.set_clip(None)
    pygame.draw.rect(large, _SKY, lattice, round(1.5 * unit))
    pygame.draw.circle(large, GOLD, field.center, 23 * unit)
    pygame.draw.circle(large, NAVY, field.center, 20.5 * unit)
    put(large, lettering("31", round(36 * unit), GOLD), center=(field.centerx, field.centery + 1.5 * unit))


def _draw_plain_face(large: Surface, unit: float, suit: int, rank: str, ink: Colour) -> None:
    put(large, lettering(rank, round(58 * unit), ink), center=_scaled((30 if rank == "10" else 24, 28), unit))
    put(large, suit_sign(suit, round(26 * unit), ink), center=_scaled((24, 60), unit))
    put(large, suit_sign(suit, round(54 * unit), ink), center=_scaled((62, 102), unit))


def _draw_full_face(large: Surface, unit: float, suit: int, rank: str, ink: Colour) -> None:
    corner = canvas(30 * unit, 44 * unit, ink)
    put(
        corner,
        lettering(rank, round((28 if rank == "10" else 33) * unit), ink),
        center=_scaled((15, 17), unit),
    )
    put(corner, suit_sign(suit, round(15 * unit), ink), center=_scaled((15, 35), unit))
    put(large, corner, topleft=(0, 0))
    put(large, pygame.transform.flip(corner, True, True), bottomright=large.get_size())
    if rank in _CROWNS:
        _draw_court(large, unit, suit, _CROWNS[rank], ink)
    elif rank in _PIP_ROWS:
        paired, single = _PIP_ROWS[rank]
        sign = suit_sign(suit, round((15.5 if len(paired) > 2 else 19) * unit), ink)
        for x, y in [(x, y) for y in paired for x in (37, 63)] + [(50, y) for y in single]:
            place = _scaled((x, _MIDDLE[1] + 38 * y), unit)
            put(large, pygame.transform.flip(sign, False, y > 0), center=place)
    else:
        put(large, suit_sign(suit, round(52 * unit), ink), center=_scaled(_MIDDLE, unit))


def _draw_court(large: Surface, unit: float, suit: int, crown: tuple[Point, ...], ink: Colour) -> None:
    frame = pygame.Rect(_scaled((27, 24), unit), _scaled((46, 92), unit))
    pygame.draw.rect(large, _PARCHMENT, frame, border_radius=round(4 * unit))
    pygame.draw.rect(large, _BRASS, frame, round(1.4 * unit), border_radius=round(4 * unit))
    pygame.draw.polygon(large, _BRASS, [_scaled(point, unit) for point in (*crown, (63, 65), (37, 65))])
    pygame.draw.rect(large, ink, (_scaled((36, 64), unit), _scaled((28, 4), unit)), border_radius=ZOOM)
    for tip in crown[::2]:
        pygame.draw.circle(large, ink, _scaled(tip, unit), 2.4 * unit)
    put(large, suit_sign(suit, round(30 * unit), ink), center=_scaled((50, 89), unit))


@functools.lru_cache(maxsize=16)
def card_shadow(width: int) -> Surface:
    shadow = canvas(width + 16, card_height(width) + 16, (0, 0, 0))
    put(shadow, box(width, card_height(width), width // 11, (0, 0, 0, 110)), topleft=(8, 8))
    return pygame.transform.gaussian_blur(shadow, 4)


def lay_card(surface: Surface, card: int | None, width: int, centre: Point, tilt: float = 0) -> None:
    """Put a card down with its shadow, turned anticlockwise by `tilt` degrees."""
    x, y = centre
    put(surface, pygame.transform.rotate(card_shadow(width), tilt), center=(x, y + 2))
    put(surface, _tilted(card, width, tilt) if tilt else card_sprite(card, width), center=centre)


@functools.lru_cache(maxsize=512)
def _tilted(card: int | None, width: int, tilt: float) -> Surface:
    padded = canvas(width + 4, card_height(width) + 4, _EDGE)  # so that the turned edges are smooth
    put(padded, card_sprite(card, width), topleft=(2, 2))
    return pygame.transform.rotozoom(padded, tilt, 1)


@functools.cache
def card_chip(card: int | None) -> Surface:
    """A card small enough for a line of a list."""
    if card is None:
        return box(34, 22, 4, NAVY, _SKY)
    chip, ink = box(34, 22, 4, IVORY).copy(), RED if is_red(card) else INK
    put(chip, lettering(RANKS[card % NUM_RANKS], 20, ink), center=(11, 12))
    put(chip, suit_sign(card // NUM_RANKS, 12, ink), center=(26, 11))
    return chip


@functools.lru_cache(maxsize=4)
def penny(size: int) -> Surface:
    large, radius = canvas(size * ZOOM, size * ZOOM, _DARK_COPPER), size * ZOOM / 2
    for share, colour in ((1, _DARK_COPPER), (0.9, _BRIGHT_COPPER), (0.74, _COPPER)):
        pygame.draw.circle(large, colour, (radius, radius), share * radius)
    put(large, lettering("1", round(1.6 * radius), _DARK_COPPER), center=(radius, 1.08 * radius))
    return shrink(large)

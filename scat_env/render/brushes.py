"""Colours, suit signs, boxes and lettering. Surfaces from here are cached, so never draw on one."""

import functools
import math
from typing import Any, TypeAlias

import pygame
from pygame import Surface

from ..cards import NUM_RANKS, RANKS
from .words import Phrase

Colour: TypeAlias = tuple[int, ...]
Point: TypeAlias = tuple[float, float]

NIGHT, SLATE, STEEL = (17, 23, 30), (27, 36, 46), (62, 77, 92)
IVORY, MIST, INK = (252, 249, 240), (150, 168, 180), (28, 30, 38)
GOLD, RED, ROSE, NAVY = (240, 194, 92), (200, 38, 48), (255, 128, 124), (36, 62, 122)
MINT = (158, 208, 180)

SPADES, HEARTS, DIAMONDS, CLUBS = range(4)
ZOOM = 4  # shapes are drawn this much larger and then shrunk, which smooths their edges
_CURVE_POINTS = 96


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

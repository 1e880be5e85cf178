"""A plain picture of a table, and a window for it."""

import functools
import os
from collections.abc import Sequence

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import numpy as np
import pygame

from ..cards import NUM_RANKS, SUITS, card_text
from ..engine.state import Array
from ..view import View
from .text import last_hand_text, last_move_text, seat_text

WIDTH, ROW, MARGIN, CARD_STEP = 640, 48, 16, 48
CARDS_LEFT, NOTES_LEFT = 112, 320
CARD_SIZE = (42, 40)
FELT, WHITE, BLACK, RED = (22, 92, 58), (250, 250, 245), (20, 20, 20), (190, 30, 40)


@functools.lru_cache(maxsize=512)
def _label(text: str, colour: tuple[int, int, int] = WHITE) -> pygame.Surface:
    pygame.font.init()
    return pygame.font.Font(None, 22).render(text, True, colour)


def _draw_row(
    surface: pygame.Surface, row: int, name: str, cards: Sequence[int] = (), note: str = ""
) -> None:
    middle = row * ROW + ROW // 2
    for left, text in ((MARGIN, name), (NOTES_LEFT, note)):
        surface.blit(_label(text), _label(text).get_rect(midleft=(left, middle)))
    for place, card in enumerate(cards):
        face = pygame.Rect((0, 0), CARD_SIZE)
        face.midleft = (CARDS_LEFT + place * CARD_STEP, middle)
        pygame.draw.rect(surface, WHITE, face, border_radius=5)
        label = _label(card_text(card), RED if SUITS[card // NUM_RANKS] in "HD" else BLACK)
        surface.blit(label, label.get_rect(center=face.center))


def draw_table(view: View, cards: Sequence[Sequence[int]]) -> pygame.Surface:
    notes = (last_move_text(view), last_hand_text(view))
    surface = pygame.Surface((WIDTH, ROW * (1 + len(cards) + len(notes))))
    surface.fill(FELT)
    pile = [] if view.top is None else [view.top]
    _draw_row(surface, 0, "discard", pile, f"turn {view.turn}, stock {view.stock_size}")
    for seat, held in enumerate(cards):
        _draw_row(surface, 1 + seat, f"player_{seat}", held, seat_text(view, seat))
    for row, note in enumerate(notes, 1 + len(cards)):
        _draw_row(surface, row, note)
    return surface


def pixels(surface: pygame.Surface) -> Array:
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))


class Window:
    def __init__(self, frames_per_second: int) -> None:
        self._clock = pygame.time.Clock()
        self._frames_per_second = frames_per_second

    def show(self, surface: pygame.Surface) -> None:
        pygame.display.init()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != surface.get_size():
            screen = pygame.display.set_mode(surface.get_size())
            pygame.display.set_caption("Scat")
        screen.blit(surface, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(self._frames_per_second)

    def close(self) -> None:
        pygame.display.quit()

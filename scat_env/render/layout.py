"""Where things lie in the picture, in pixels."""

from typing import NamedTuple

from pygame import Rect

from .pieces import card_height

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

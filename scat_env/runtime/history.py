"""A hand's public moves, spelled out from its log of action numbers."""

from typing import NamedTuple

from ..cards import DRAW_STOCK, NUM_CARDS, TAKE_DISCARD


class Move(NamedTuple):
    """One move: the `seat`, its `action`, and the `card` discarded or taken, or else None."""

    seat: int
    action: int
    card: int | None  # the card discarded, or taken from the pile; never one drawn from the stock


def moves_from(
    log: bytes, seats: list[int], upcard: int, throw_down: bool, shower: int | None
) -> tuple[Move, ...]:
    """`seats` were dealt in, in turn order. `shower` holds a dealt 31, and moves out of turn to show it."""
    moves: list[Move] = []
    place, top = 0, upcard
    blind_moves = len(seats) if throw_down else 0
    for action in log:
        seat = seats[place % len(seats)] if shower is None or len(moves) < blind_moves else shower
        if action < NUM_CARDS:
            top = action
        moves.append(Move(seat, action, top if action < NUM_CARDS or action == TAKE_DISCARD else None))
        place += action not in (DRAW_STOCK, TAKE_DISCARD)
    return tuple(moves)

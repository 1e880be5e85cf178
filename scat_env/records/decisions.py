"""A record as the views and moves of its players."""

from collections.abc import Iterator

from ..checks import whole_number
from ..runtime.view import View
from .model import Record
from .replaying import replay


def decisions(record: Record, seat: int | None = None) -> Iterator[tuple[View, int]]:
    """Yield each move of the `record` in order, as the mover's view before it and the action played.

    With `seat`, only that seat's. Forced moves are included. Raises ValueError on reaching an illegal move.
    """
    if seat is not None:
        seat = whole_number("seat", seat, 0, record.rules.num_players - 1)
    return _decisions(record, seat)


def _decisions(record: Record, seat: int | None) -> Iterator[tuple[View, int]]:
    view = None
    for game, move, ends_hand in replay(record):
        if view is not None and move is not None:
            yield view, move.action
        mover = game.to_move
        view = None if ends_hand or mover is None or seat not in (None, mover) else game.view(mover)

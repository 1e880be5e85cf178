"""What a record holds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..cards import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, THROW_DOWN
from ..rules import Rules
from ..runtime.history import Move

RECORD_FORMAT = 1
# How a record spells each move.
DISCARD = "discard"
VERBS = {DRAW_STOCK: "draw", TAKE_DISCARD: "take", KNOCK: "knock", THROW_DOWN: "throw down", PASS: "pass"}


class Hand(NamedTuple):
    dealer: int
    cards: tuple[tuple[int, ...], ...]  # as dealt, by seat; none for a seat that is out
    upcard: int
    moves: tuple[Move, ...]  # unlike a view's, these name the card drawn from the stock
    losses: tuple[int, ...] | None  # None if the hand was broken off


@dataclass(frozen=True)
class Record:
    """One episode with all its cards, so that it needs no seed.

    Attributes:
        rules: What was played.
        players: The names, by seat.
        hands: For each hand its `dealer`, the `cards` dealt, the `upcard`, the `moves` and the `losses`.
        returns: The sum of each seat's rewards.
        finished: False if the game was broken off.
        origins: By seat, the spec or class of a user's agent, which tells namesakes apart. It may be empty.
        source: What errors call this record.
    """

    rules: Rules
    players: tuple[str, ...]
    hands: tuple[Hand, ...]
    returns: tuple[float, ...]
    finished: bool
    source: str = field(default="the record", compare=False)  # names it in errors
    origins: tuple[str | None, ...] = field(default=(), compare=False)

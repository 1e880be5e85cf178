"""What a record holds, and how one is made from a seed and the actions played."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..cards import DRAW_STOCK, KNOCK, NUM_CARDS, PASS, TAKE_DISCARD, THROW_DOWN, card_text
from ..rules import Rules
from ..runtime.game import Game
from ..runtime.view import Move

RECORD_FORMAT = 1
# How a record spells each move.
DISCARD = "discard"
VERBS = {DRAW_STOCK: "draw", TAKE_DISCARD: "take", KNOCK: "knock", THROW_DOWN: "throw down", PASS: "pass"}
CARD_TEXTS = tuple(map(card_text, range(NUM_CARDS)))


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


def move_fields(move: Move) -> list[int | str]:
    """A move as a record spells it: the seat, the verb, and any card."""
    fields: list[int | str] = [move.seat, VERBS.get(move.action, DISCARD)]
    return fields if move.card is None else [*fields, CARD_TEXTS[move.card]]


def record_of(rules: Rules, seed: int, actions: Iterable[int], players: Sequence[str]) -> Record:
    """The actions may stop short of the episode's end."""
    game = Game(rules, seed)
    # Live windows on the table, as a view for each move would take many times as long.
    public, held = game._tables["public"], game._tables["seats"]["hand"][0]
    to_move, top, ended = public["to_move"], public["top"], public["hands"]

    def deal() -> Hand:
        return Hand(public["dealer"].item(), game.cards, top.item(), (), None)

    hands: list[Hand] = []
    moves: list[Move] = []
    hand = deal()
    for action in actions:
        seat = to_move.item()
        card = action if action < NUM_CARDS else top.item() if action == TAKE_DISCARD else None
        before = held.item(seat)
        game.step(action)
        if action == DRAW_STOCK:
            card = (held.item(seat) ^ before).bit_length() - 1
        moves.append(Move(seat, action, card))
        if ended.item() > len(hands):
            losses = public["seats"]["last_loss"][0, : rules.num_players].tolist()
            hands.append(hand._replace(moves=tuple(moves), losses=tuple(losses)))
            hand, moves = deal(), []
    finished = game.to_move is None
    if not finished:
        hands.append(hand._replace(moves=tuple(moves)))
    return Record(rules, tuple(players), tuple(hands), game.returns, finished)

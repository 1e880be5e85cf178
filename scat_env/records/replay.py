"""Plays a record through the engine, to check it or to give its players' views and moves."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cards import DRAW_STOCK, HAND_SIZE, PASS, TAKE_DISCARD, action_text, card_text
from ..checks import whole_number
from ..engine.deal import deal, gather_deck, stack_card
from ..engine.jit import kernel
from ..observation import Memory, memory_asked
from ..rules import turn_order
from ..runtime.game import Game, final_view
from ..runtime.view import Move, View, ViewBatch
from .record import Hand, Record, move_fields

_ROUNDING = 1e-3  # other tools may write a return such as 1/3 with fewer digits


class Moment(NamedTuple):
    game: Game  # the same object throughout
    move: Move | None  # what has just been played; None after a deal
    ends_hand: bool  # if so, the next hand's cards are not in place before the next moment


def replay(record: Record) -> Iterator[Moment]:
    """The game after each deal and each move. Raises ValueError on reaching a fault."""
    game = Game(record.rules, 0, {"dealer": record.hands[0].dealer})
    ended = game._tables["public"]["hands"]
    for number, hand in enumerate(record.hands, 1):
        where = f"{record.source}, hand {number}"
        if fault := _fault_in_deal(game, hand):
            raise ValueError(f"{where}: {fault}")
        deal_as_recorded(game, hand)
        yield Moment(game, None, False)
        for count, move in enumerate(hand.moves, 1):
            if fault := "the hand is already over" if ended.item() == number else _play(game, move):
                spelled = " ".join(map(str, move_fields(move)[1:]))
                raise ValueError(f"{where}, move {count} (seat {move.seat}: {spelled}): {fault}")
            yield Moment(game, move, ended.item() == number)
        losses = None
        if ended.item() == number:
            losses = tuple(game._tables["public"]["seats"]["last_loss"][0, : len(hand.cards)].tolist())
        elif hand.losses is not None or number < len(record.hands):
            raise ValueError(f"{where}, move {len(hand.moves) + 1}: it is missing, as the hand is not over")
        if losses is not None and losses != hand.losses:
            said = "null" if hand.losses is None else list(hand.losses)
            raise ValueError(f"{where}: losses is {said}, but the moves give {list(losses)}")
    if fault := _fault_in_ending(game, record):
        raise ValueError(f"{record.source}: {fault}")


def check(record: Record) -> Record:
    for _ in replay(record):
        pass
    return record


def _fault_in_deal(game: Game, hand: Hand) -> str | None:
    if game.to_move is None:
        return "the game is already over"
    if hand.dealer != (dealer := game._tables["public"]["dealer"].item()):
        return f"it is seat {dealer}'s deal, not seat {hand.dealer}'s"
    for seat, (cards, dealt_in) in enumerate(zip(hand.cards, game.cards, strict=True)):
        if len(cards) != len(dealt_in):
            due = f"is dealt {HAND_SIZE} cards" if dealt_in else "is out and is dealt no cards"
            return f"seat {seat} {due}, not {len(cards)}"
    deck = set(game.rules.deck)
    for card in (*(card for cards in hand.cards for card in cards), hand.upcard):
        if card not in deck:
            return f"{card_text(card)} is {'dealt twice' if card in game.rules.deck else 'not in this deck'}"
        deck.remove(card)
    return None


def _play(game: Game, move: Move) -> str | None:
    """Play the move, or say why it cannot be."""
    if move.seat != game.to_move:
        return f"it is seat {game.to_move}'s move"
    if move.action not in game.legal_actions:
        return f"that is illegal; the legal moves are {', '.join(map(action_text, game.legal_actions))}"
    if move.action == TAKE_DISCARD and move.card != (top := game._tables["public"]["top"].item()):
        return f"the top discard is {card_text(top)}"
    if move.action == DRAW_STOCK and move.card is not None:
        try:
            game.draw_next(move.card)
        except ValueError as error:
            return str(error)
    game.step(move.action)
    return None


def _fault_in_ending(game: Game, record: Record) -> str | None:
    if record.finished and game.to_move is not None:
        return f"finished is true, but the game is not over after hand {len(record.hands)}"
    if not record.finished and game.to_move is None:
        return "finished is false, but the game is over"
    if not record.finished and record.hands[-1].losses is not None:
        return f"hand {len(record.hands) + 1} is missing: an unfinished game ends with the deal in play"
    pairs = zip(record.returns, game.returns, strict=True)
    if not all(math.isclose(said, paid, abs_tol=_ROUNDING) for said, paid in pairs):
        return f"returns is {list(record.returns)}, but the moves give {list(game.returns)}"
    return None


@kernel
def _deal_again(tables: Array, deck: Array) -> None:
    table = tables[0]
    gather_deck(table)
    for place in range(len(deck)):
        stack_card(table, deck[place])
    deal(table)


def deal_as_recorded(game: Game, hand: Hand) -> None:
    """Replace a hand that has just been dealt with a checked one."""
    from_the_left = [hand.cards[seat] for seat in turn_order(len(hand.cards), hand.dealer)]
    deck = [cards[lap] for lap in range(HAND_SIZE) for cards in from_the_left if cards]
    _deal_again(game._tables, np.array([*deck, hand.upcard], np.int8))


def decisions(record: Record, seat: int | None = None) -> Iterator[tuple[View, int]]:
    """Yield each move of the `record` in order, as the mover's view before it and the action played.

    With `seat`, only that seat's. Forced moves are included. Raises ValueError on reaching an illegal move.
    """
    only = None if seat is None else whole_number("seat", seat, 0, record.rules.num_players - 1)
    return _decisions(record, only)


def _decisions(record: Record, seat: int | None) -> Iterator[tuple[View, int]]:
    view = None
    for game, move, ends_hand in replay(record):
        if view is not None and move is not None:
            yield view, move.action
        mover = game.to_move
        view = None if ends_hand or mover is None or seat not in (None, mover) else game.view(mover)


class Trajectory(NamedTuple):
    """A row for each of a seat's moves, as the Gymnasium env would give it to a learner in that seat.

    Attributes:
        observations: The vector before the move.
        masks: The legal actions before it.
        actions: The action's number.
        rewards: What the seat was paid from then until its next move.
        next_observations: The vector at its next move, or at the end.
        terminated: Whether the game ended, or the seat went out.
    """

    observations: Array
    masks: Array
    actions: Array
    rewards: Array
    next_observations: Array
    terminated: Array


def trajectory(
    record: Record, seat: int, *, memory: Memory | None = None, encoding: str = "cards"
) -> Trajectory:
    """Give one seat's side of a game, for imitation and offline RL.

    Args:
        record: The game. If it was broken off, a last move whose outcome the seat never saw is left out.
        seat: Whose moves to give.
        memory: The env option that the observations should follow. None is the env's default.
        encoding: That of the observations, the masks and the actions.

    Returns:
        Arrays with a row for each move of that seat.
    """
    seat = whole_number("seat", seat, 0, record.rules.num_players - 1)
    views: list[View] = []
    actions: list[int] = []
    returns: list[float] = []  # so far, at each view
    ended = False
    for game, move, ends_hand in replay(record):
        if move is not None and move.seat == seat:
            actions.append(move.action)
        if ended or (ends_hand and game.to_move is not None):
            continue
        ended = game.to_move is None or not game.cards[seat]
        if ended or game.to_move == seat:
            views.append(final_view(game, seat) if ended else game.view(seat))
            returns.append(game.returns[seat])
    if ended and not actions:  # decided before the seat's first move, so a forced pass is paid
        views, actions, returns = views * 2, [PASS], returns * 2
    steps = max(len(views) - 1, 0)
    batch = ViewBatch.of(views or [game.view(seat)])
    observations = batch.observations(memory_asked(memory, record.rules), encoding)
    return Trajectory(
        observations=observations[:steps].copy(),
        masks=batch.masks(encoding)[:steps],
        actions=ViewBatch.of(views[:steps]).encoded_actions(actions[:steps], encoding)
        if steps
        else np.zeros(0, np.int64),
        rewards=np.diff([0.0, *returns[1:]]),  # what is due before the first move is paid with it
        next_observations=observations[1:],
        terminated=(np.arange(steps) == steps - 1) & ended,
    )

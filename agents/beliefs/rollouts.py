"""Imagined tables, at which each candidate move is played out in the same deals and with the same draws."""

import numpy as np

from scat_env import DRAW_STOCK, View
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_ACTIONS, NUM_CARDS
from scat_env.runtime.view import views_at
from scat_env.surface import (
    TABLE,
    Struct,
    as_int,
    bit,
    count_bits,
    face_up_cards,
    has,
    kernel,
    legal_moves,
    play,
    random_below,
    refill_stock,
    rule,
)

from .filter import Player, table_of

_TRIES = 1 << 20  # counters set aside for each card


def roll_out(
    view: View, deals: Array, moves: Array, own: Player, rival: Player, rng: np.random.Generator
) -> Array:
    """`[move, deal]` is what the seat wins in this hand, in lives, if `own` plays on for it."""
    keys = table_keys(len(deals), rng)
    batch = max(own.batch // len(moves), 1)
    parts = (slice(first, first + batch) for first in range(0, len(deals), batch))
    return np.hstack([_roll_out(view, deals[part], keys[part], moves, own, rival) for part in parts])


def table_keys(count: int, rng: np.random.Generator) -> Array:
    """For so many tables, the random keys that fix their cards to come."""
    return rng.integers(2**64, size=(count, 2), dtype=np.uint64)


def tables_with(view: View, deals: Array, keys: Array, copies: int = 1) -> tuple[Array, Array]:
    """A table and its log for each of the `deals` and `keys`; and then the same again, `copies` times in all.

    A seat that has not yet looked at its own cards is dealt them at random.
    """
    start, log = table_of(view)
    tables = np.empty(copies * len(deals), TABLE)
    _lay_out(start, deals, keys, view.seat, tables)
    return tables, log.repeat(len(tables), axis=0)


def _roll_out(view: View, deals: Array, keys: Array, moves: Array, own: Player, rival: Player) -> Array:
    tables, logs = tables_with(view, deals, keys, len(moves))
    count, returns = len(tables), np.empty(len(tables))
    rows, actions, movers = np.arange(count), moves.repeat(len(deals)), np.empty(count, np.int64)
    while going := _advance(tables, logs, view.seat, rows, actions, movers, returns):
        if going < 0:
            raise ValueError("a model chose an illegal move in a rollout")
        rows, movers, actions = rows[:going], movers[:going], actions[:going]
        mine = (movers == view.seat) & (own.agent is not rival.agent)
        for player, turn in ((own, mine), (rival, ~mine)):
            if turn.any():
                actions[turn] = player.act(views_at(view.rules, tables, logs, rows[turn], movers[turn]))
    return returns.reshape(len(moves), len(deals))


@rule
def _card_for(table: Struct, occasion: int) -> int:
    """A card of the stock at random. An occasion gets the same one after any move, if it is still there."""
    stock, counter = stock_of(table), occasion * _TRIES
    while True:
        card = random_below(table.hand_key, counter, as_int(NUM_CARDS))
        if has(stock, card):
            return card
        counter += 1


@kernel
def _lay_out(start: Array, deals: Array, keys: Array, seat: int, tables: Array) -> None:
    for row in range(len(tables)):
        tables[row] = start[0]
        table, deal = tables[row], row % len(deals)
        table.hand_key, table.episode_key = keys[deal, 0], keys[deal, 1]
        for other in range(deals.shape[1]):
            table.seats[other].hand = deals[deal, other]
        public = table.public
        for place in range(HAND_SIZE if has(as_int(public.in_game), seat) and not deals[deal, seat] else 0):
            table.seats[seat].hand |= bit(_card_for(table, -2 - place))
        refill_stock(table, stock_of(table))
        table.legal = legal_moves(public, table.seats[public.to_move].hand)


@kernel
def _advance(
    tables: Array, logs: Array, seat: int, rows: Array, actions: Array, movers: Array, returns: Array
) -> int:
    """Play the actions, and bring the rows that go on to the front. Returns how many, or -1 if illegal."""
    going = 0
    for place in range(len(rows)):
        row, action = rows[place], actions[place]
        table = tables[row]
        public = table.public
        if not (0 <= action < NUM_ACTIONS and has(table.legal, action)):
            return -1
        if action == DRAW_STOCK:
            put_on_stock(table, _card_for(table, as_int(public.turn)))
        hands, in_game = public.hands, as_int(public.in_game)
        play(table, logs[row], action)
        if public.hands != hands:
            returns[row] = lives_won(public, seat, in_game)
        else:
            rows[going], movers[going] = row, public.to_move
            going += 1
    return going


@rule
def stock_of(table: Struct) -> int:
    """The cards that are nowhere else."""
    stock = table.public.rules.deck & ~face_up_cards(table.public)
    for seat in range(table.public.rules.num_players):
        stock &= ~table.seats[seat].hand
    return stock


@rule
def put_on_stock(table: Struct, card: int) -> None:
    """The next draw gets this card."""
    table.stock[table.public.stock_size - 1] = card
    table.stacked = 1


@rule
def lives_won(public: Struct, seat: int, in_game: int) -> float:
    """The reward in lives for the hand that has just ended, which the seats `in_game` played."""
    own, total = as_int(public.seats[seat].last_loss), 0
    for other in range(public.rules.num_players):
        total += public.seats[other].last_loss
    return (total - own) / (count_bits(in_game) - 1) - own

"""Rebuilds tables from a view: as they were earlier in the hand, or as they might be now."""

import numpy as np

from scat_env import View
from scat_env.cards import HAND_SIZE, NUM_CARDS
from scat_env.engine.chance import refill_stock
from scat_env.engine.dealing import clear_table, left_of, legal_moves
from scat_env.engine.jit import kernel
from scat_env.engine.moves import play
from scat_env.engine.native import count_bits
from scat_env.engine.scoring import hand_score
from scat_env.engine.sets import bit
from scat_env.engine.state import DRAWING, NO_CARD, PUBLIC, Array, new_tables


def moves_played(view: View) -> Array:
    """This hand's actions since the players looked at their cards."""
    blind = sum(view.in_game) if view.rules.throw_down else 0
    return np.frombuffer(view._log, np.int8)[blind:].astype(np.int64)


def public_past(view: View) -> Array:
    """The PUBLIC record before each of `moves_played`, and then the present one."""
    actions = moves_played(view)
    tables, logs = new_tables(view.rules, 1)
    tables["public"] = view._public
    past = np.empty(len(actions) + 1, PUBLIC)
    logs[0, : len(view._log)] = np.frombuffer(view._log, np.int8)
    _replay(tables, logs, actions, past)
    past[-1] = view._public
    return past


@kernel
def _replay(tables: Array, logs: Array, actions: Array, past: Array) -> None:
    table = tables[0]
    public, blind_moves = table.public, table.public.logged - len(actions)
    clear_table(table)
    public.logged, public.top, public.phase = blind_moves, public.upcard, DRAWING
    public.to_move = left_of(public, public.dealer + 0)
    public.stock_size = count_bits(public.rules.deck) - HAND_SIZE * count_bits(public.in_game) - 1
    for move in range(len(actions)):
        past[move] = public
        # The hidden cards change nothing public until the hand ends, and this one has not.
        table.seats[public.to_move].hand = bit(actions[move]) if actions[move] < NUM_CARDS else 0
        play(table, logs[0], actions[move])


def tables_with(view: View, hands: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A table and its log for each row of `hands`, which holds a set of cards for each seat."""
    tables, logs = new_tables(view.rules, len(hands))
    tables["public"] = view._public
    logs[:, : len(view._log)] = np.frombuffer(view._log, np.int8)
    for key in ("stream", "episode_key", "hand_key"):
        tables[key] = rng.integers(2**64, size=len(hands), dtype=np.uint64)
    _hand_out(tables, hands)
    return tables, logs


@kernel
def _hand_out(tables: Array, hands: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        public = table.public
        stock = public.rules.deck & ~public.buried & ~(0 if public.top == NO_CARD else bit(public.top + 0))
        for seat in range(hands.shape[1]):
            table.seats[seat].hand = hands[row, seat]
            stock &= ~hands[row, seat]
        refill_stock(table, stock)
        table.legal = legal_moves(public, table.seats[public.to_move].hand)


@kernel
def score_all(past: Array, hands: Array, scores: Array) -> None:
    for row in range(len(hands)):
        scores[row] = hand_score(past[0].rules, hands[row])


@kernel
def find_legal_moves(views: Array) -> None:
    for row in range(len(views)):
        views[row].legal = legal_moves(views[row].public, views[row].hand)

"""What was common knowledge at each earlier moment of a view's hand."""

import numpy as np

from scat_env import View
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS
from scat_env.surface import (
    DRAWING,
    PUBLIC,
    as_int,
    bit,
    clear_table,
    count_bits,
    hand_score,
    kernel,
    left_of,
    log_of,
    new_tables,
    play,
    public_of,
)


def moves_played(view: View) -> Array:
    """This hand's actions since the players looked at their cards."""
    blind = sum(view.in_game) if view.rules.throw_down else 0
    return log_of(view)[blind:].astype(np.int64)


def public_past(view: View) -> Array:
    """The PUBLIC struct before each of `moves_played`, and then the present one."""
    actions = moves_played(view)
    tables, logs = new_tables(view.rules, 1)
    tables["public"] = public_of(view)
    past = np.empty(len(actions) + 1, PUBLIC)
    logs[0, : len(log_of(view))] = log_of(view)
    _replay(tables, logs, actions, past)
    past[-1] = public_of(view)
    return past


@kernel
def _replay(tables: Array, logs: Array, actions: Array, past: Array) -> None:
    table = tables[0]
    public, blind_moves = table.public, table.public.logged - len(actions)
    clear_table(table)
    public.logged, public.top, public.phase = blind_moves, public.upcard, DRAWING
    public.to_move = left_of(public, as_int(public.dealer))
    public.stock_size = count_bits(public.rules.deck) - HAND_SIZE * count_bits(public.in_game) - 1
    for move in range(len(actions)):
        past[move] = public
        # The hidden cards change nothing public until the hand ends, and this one has not.
        table.seats[public.to_move].hand = bit(actions[move]) if actions[move] < NUM_CARDS else 0
        play(table, logs[0], actions[move])


@kernel
def score_all(past: Array, hands: Array, scores: Array) -> None:
    for row in range(len(hands)):
        scores[row] = hand_score(past[0].rules, hands[row])

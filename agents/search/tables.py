"""Rebuilds tables from a view, as they might be now."""

import numpy as np

from scat_env import View, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import members
from scat_env.surface import (
    face_up_cards,
    kernel,
    legal_moves,
    log_row_of,
    new_tables,
    public_of,
    refill_stock,
    structs_of,
    unseen_cards,
)


def tables_with(view: View, hands: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A table and its log for each row of `hands`, which holds a set of cards for each seat."""
    tables, logs = new_tables(view.rules, len(hands))
    tables["public"] = public_of(view)
    logs[:, : len(log_row_of(view))] = log_row_of(view)
    for key in ("stream", "episode_key", "hand_key"):
        tables[key] = rng.integers(2**64, size=len(hands), dtype=np.uint64)
    _hand_out(tables, hands)
    return tables, logs


@kernel
def _hand_out(tables: Array, hands: Array) -> None:
    for row in range(len(tables)):
        table = tables[row]
        public = table.public
        stock = public.rules.deck & ~face_up_cards(public)
        for seat in range(hands.shape[1]):
            table.seats[seat].hand = hands[row, seat]
            stock &= ~hands[row, seat]
        refill_stock(table, stock)
        table.legal = legal_moves(public, table.seats[public.to_move].hand)


def unseen_by(view: View) -> Array:
    """The cards that this seat cannot place, sorted."""
    return np.array(members(_unseen(structs_of(ViewBatch.of([view])))), np.int64)


@kernel
def _unseen(views: Array) -> int:
    return unseen_cards(views[0].public, views[0].hand)


@kernel
def find_legal_moves(views: Array) -> None:
    for row in range(len(views)):
        views[row].legal = legal_moves(views[row].public, views[row].hand)

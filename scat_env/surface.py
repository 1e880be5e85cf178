"""All that compiled agents and solvers may use of the engine. Nothing else outside `scat_env` imports it.

These functions trust their input, and may change between releases. docs/architecture.md has an example.
"""

import numpy as np

from .arrays import Array
from .engine.card_vector import AT, SEAT_AT, encode
from .engine.deal import (
    clear_table,
    deal,
    gather_deck,
    left_of,
    legal_moves,
    random_below,
    random_word,
    refill_stock,
    stack_card,
)
from .engine.jit import kernel, rule, shared_rule
from .engine.jit.intrinsics import (
    as_int,
    atomic_add,
    atomic_read,
    call_address,
    count_bits,
    lowest_bit,
    pause,
    prefetch,
    stack_array,
)
from .engine.jit.vectors import read_bits
from .engine.moves import play
from .engine.past import has_past, last_actions_at, past_of, tally_of
from .engine.past_vector import PAST_AT, PAST_SEAT_SIZE
from .engine.policies import (
    BLOCK_ROWS,
    CompiledPolicy,
    Mind,
    RememberingPolicy,
    ask_style,
    make_block_policy,
    make_policy,
    make_remembering_policy,
)
from .engine.sets import (
    ALL_ACES,
    ALL_CARDS,
    ALL_RANKS,
    best_score_after_discard,
    bit,
    card_points,
    face_up_cards,
    hand_score,
    has,
    nth_member,
    ranks_in,
    suit_best,
    suit_score,
    suit_total,
    unseen_cards,
    without_lowest,
)
from .engine.showdown import end_hand, lives_to_lose
from .engine.single import score_cards
from .engine.state import (
    BY_THIRTY_ONE,
    CALLER,
    DISCARDING,
    DRAWING,
    ENDINGS,
    HALVES_PER_POINT,
    NO_CARD,
    NOBODY,
    OVER,
    PUBLIC,
    SHOWDOWN,
    TABLE,
    THIRTY_ONE,
    THROWING,
    VIEW,
    SeatView,
    Struct,
    log_size,
    log_width,
    new_tables,
    struct,
)
from .engine.turns import play_rows
from .runtime.game import Game
from .runtime.view import View, ViewBatch, log_row

__all__ = [
    "ALL_ACES",
    "ALL_CARDS",
    "ALL_RANKS",
    "AT",
    "BLOCK_ROWS",
    "BY_THIRTY_ONE",
    "CALLER",
    "DISCARDING",
    "DRAWING",
    "ENDINGS",
    "HALVES_PER_POINT",
    "NOBODY",
    "NO_CARD",
    "OVER",
    "PAST_AT",
    "PAST_SEAT_SIZE",
    "PUBLIC",
    "SEAT_AT",
    "SHOWDOWN",
    "TABLE",
    "THIRTY_ONE",
    "THROWING",
    "VIEW",
    "CompiledPolicy",
    "Mind",
    "RememberingPolicy",
    "SeatView",
    "Struct",
    "as_int",
    "ask_style",
    "atomic_add",
    "atomic_read",
    "batch_of_one",
    "best_score_after_discard",
    "bit",
    "call_address",
    "card_points",
    "clear_table",
    "count_bits",
    "deal",
    "encode",
    "end_hand",
    "face_up_cards",
    "gather_deck",
    "hand_score",
    "has",
    "has_past",
    "kernel",
    "last_actions_at",
    "left_of",
    "legal_moves",
    "lives_to_lose",
    "log_of",
    "log_row_of",
    "log_size",
    "log_width",
    "logs_of",
    "lowest_bit",
    "make_block_policy",
    "make_policy",
    "make_remembering_policy",
    "new_tables",
    "nth_member",
    "past_of",
    "pause",
    "play",
    "play_rows",
    "prefetch",
    "public_of",
    "random_below",
    "random_word",
    "ranks_in",
    "read_bits",
    "refill_stock",
    "rule",
    "score_cards",
    "shared_rule",
    "stack_array",
    "stack_card",
    "struct",
    "structs_of",
    "suit_best",
    "suit_score",
    "suit_total",
    "tables_of",
    "tally_of",
    "unseen_cards",
    "without_lowest",
]


def structs_of(views: ViewBatch) -> Array:
    """The batch's VIEW structs, not copied."""
    return views._structs


def logs_of(views: ViewBatch) -> Array:
    """For each view a row that starts with the actions of its hand so far."""
    return views._logs


def batch_of_one(view: View) -> ViewBatch:
    """As `ViewBatch.of([view])`, copied as bytes: NumPy is slow to copy a struct field by field."""
    structs = np.frombuffer(bytearray(view._struct.tobytes()), VIEW)
    return ViewBatch(view.rules, structs, log_row_of(view)[None])


def public_of(view: View) -> Struct:
    """The view's PUBLIC struct."""
    return view._public


def log_of(view: View) -> Array:
    """The actions of the view's hand so far."""
    return np.frombuffer(view._log, np.int8)


def log_row_of(view: View) -> Array:
    """The start of a log row for this view: `log_of`, and in a match or a series also the past."""
    return np.frombuffer(bytearray(log_row(view)), np.int8)


def tables_of(game: Game) -> tuple[Array, Array]:
    """The game's TABLE struct and its log, as batches of one, not copied."""
    return game._tables, game._logs

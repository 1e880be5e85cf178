"""Which compiled functions write each layout, and the one that writes what a seat cannot see.

A layout's are called by address, so that each compiles on its first use.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ..arrays import Array
from ..cards import NUM_ACTIONS, NUM_CARDS, NUM_RANKS, NUM_SORTED_ACTIONS, NUM_SUITS
from ..observation import LAYOUTS, NAMED_MEMORIES, Layout, layout_for
from ..rules import MAX_PLAYERS
from .card_vector import encode, encode_turns
from .jit import callback, rule, shared_rule
from .jit.intrinsics import address_of, array_at, as_int, call_address, stack_array
from .jit.vectors import write_bits
from .past_vector import encode_past, encode_sorted_past
from .sets import face_up_cards, hand_score, ranks_in
from .sorted_vector import (
    MOST_WORDS,
    encode_sorted,
    encode_sorted_turns,
    place_of,
    rank_suits,
    ranks_by_suit,
    refined,
)
from .state import ENCODER, PUBLIC, THIRTY_ONE, WRITER, SeatView, Struct

_POSITIONS = {"cards": encode, "sorted": encode_sorted}
_HISTORIES = {
    ("cards", "recall"): encode_turns,
    ("cards", "last-hand"): encode_past,
    ("sorted", "recall"): encode_sorted_turns,
    ("sorted", "last-hand"): encode_sorted_past,
}
_MOST_PLANES = MAX_PLAYERS + 1
_WORD, _STRUCTS = numba.int64, (numba.from_dtype(WRITER), numba.from_dtype(PUBLIC))


@functools.cache
def _encoder_for(layout_id: str, players: int, compact: bool) -> Array:
    layout, dtype = LAYOUTS[layout_id], np.uint8 if compact else np.float32
    width, start = layout.compact_size(players) if compact else layout.size(players), 0
    encoder = np.zeros(1, ENCODER)
    if layout.memory in NAMED_MEMORIES:
        start = layout.size(players) - layout_for(True, layout.encoding).size(players)
        history = _history_writer(_HISTORIES[layout.encoding, layout.memory], dtype)
        encoder["history"] = history.address, 0, start, True
    position = _position_writer(_POSITIONS[layout.encoding], dtype)
    encoder["position"] = position.address, start * dtype().itemsize, width - start, bool(layout.memory)
    return encoder


def encoder_for(layout: Layout, players: int, compact: bool = False) -> Array:
    """One ENCODER struct, for rows of float32 or of compact bytes. It lasts as long as this process."""
    return _encoder_for(layout.id, players, compact)


@functools.cache
def _position_writer(write: Callable[..., int], dtype: type) -> Any:
    def entry(writer: Struct, public: Struct, seat: int, hand: int, legal: int, row_at: int) -> int:
        out = array_at(row_at + writer.offset, writer.size, dtype)
        return write(SeatView(public, seat, hand, legal), writer.memory, out)

    return callback(entry, _WORD(*_STRUCTS, *[_WORD] * 4), write, f"_{dtype.__name__}")


@functools.cache
def _history_writer(write: Callable[..., None], dtype: type) -> Any:
    def entry(
        writer: Struct,
        public: Struct,
        seat: int,
        hand: int,
        legal: int,
        row_at: int,
        log_at: int,
        log_size: int,
    ) -> int:
        log, out = array_at(log_at, log_size, np.int8), array_at(row_at, writer.size, dtype)
        write(SeatView(public, seat, hand, legal), log, out)
        return 0

    return callback(entry, _WORD(*_STRUCTS, *[_WORD] * 6), write, f"_{dtype.__name__}")


@rule
def observe(encoder: Struct, view: SeatView, log: Array, out: Array) -> int:
    """Write the view's vector, and return its encoding's legal actions, with any places above them."""
    seen = view.public, view.seat, view.hand, view.legal, address_of(out)
    if encoder.history.address:
        call_address(encoder.history, (*seen, address_of(log), len(log)))
    return call_address(encoder.position, seen)


@rule
def write_mask(mask: Array, legal: int) -> None:
    if len(mask) == NUM_ACTIONS:
        write_bits(mask, 0, NUM_ACTIONS, legal)
    else:
        write_bits(mask, 0, NUM_SORTED_ACTIONS, legal)


@shared_rule
def _sort_suits(view: SeatView, planes: Array) -> None:
    """Put the suits of each set of cards in the observation's order. The sets themselves break its ties."""
    ranking = rank_suits(view, stack_array(MOST_WORDS, np.int64))
    for plane in range(len(planes)):
        for lowest in (NUM_RANKS // 2, 0):
            ranking = refined(ranking, ranks_by_suit(planes[plane], as_int(lowest)))
    for plane in range(len(planes)):
        cards, planes[plane] = planes[plane], 0
        for suit in range(NUM_SUITS):
            planes[plane] |= ranks_in(cards, suit) << NUM_RANKS * place_of(ranking, suit)


@rule
def encode_state(table: Struct, view: SeatView, is_sorted: bool, out: Array) -> None:
    """Each seat's cards from the view's seat on, the stock's, and the other seats' scores."""
    rules, players, seat = view.public.rules, as_int(view.public.rules.num_players), view.seat
    planes = stack_array(_MOST_PLANES, np.int64)[: players + 1]
    planes[players] = rules.deck & ~face_up_cards(view.public)
    for place in range(players):
        planes[place] = hand = table.seats[seat].hand
        planes[players] &= ~hand
        if place:
            out[(players + 1) * NUM_CARDS + place - 1] = (
                hand_score(rules, hand) * (1 / THIRTY_ONE) if hand else 0.0
            )
        seat = seat + 1 if seat + 1 < players else 0
    if is_sorted:
        _sort_suits(view, planes)
    for plane in range(players + 1):
        write_bits(out, plane * NUM_CARDS, NUM_CARDS, planes[plane])

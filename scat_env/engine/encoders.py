"""Which compiled functions write each layout. Called by address, each compiles on its first use."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ..arrays import Array
from ..cards import NUM_ACTIONS, NUM_SORTED_ACTIONS
from ..observation import LAYOUTS, NAMED_MEMORIES, Layout, layout_for
from .encoding import encode, encode_turns
from .jit import callback, rule
from .jit.intrinsics import call_address, write_bits
from .jit.memory import address_of, array_at
from .past_encoding import encode_past, encode_sorted_past
from .sorted_encoding import encode_sorted, encode_sorted_turns
from .state import ENCODER, PUBLIC, WRITER, SeatView, Struct

_POSITIONS = {"cards": encode, "sorted": encode_sorted}
_HISTORIES = {
    ("cards", "recall"): encode_turns,
    ("cards", "last-hand"): encode_past,
    ("sorted", "recall"): encode_sorted_turns,
    ("sorted", "last-hand"): encode_sorted_past,
}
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
    """One ENCODER struct, for rows of float32 or of compact bytes. It holds addresses of this process."""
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
    """Write the view's vector, and return its legal actions in the encoder's own numbering."""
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

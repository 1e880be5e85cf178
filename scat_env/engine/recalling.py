"""The latest turns in order, as the layout RECALL puts them before the standard vector."""

from ..arrays import Array
from ..cards import DRAW_STOCK, NUM_CARDS, PASS
from ..observation import CARD_FLAGS, RECALLED_TURNS, TURN_STARTS
from .encoding import card_flags
from .jit import shared_rule
from .jit.intrinsics import as_int, write_bits
from .sets import bit
from .state import DISCARDING, NO_CARD, Struct

_TURN_FLAGS = TURN_STARTS + CARD_FLAGS
RECALL_SIZE = CARD_FLAGS + RECALLED_TURNS * _TURN_FLAGS


@shared_rule
def encode_turns(public: Struct, log: Array, out: Array) -> None:
    """Write the first RECALL_SIZE elements of `out`."""
    write_bits(out, 0, CARD_FLAGS, card_flags(as_int(public.upcard)))
    begun, place = public.turn + (public.phase == DISCARDING), public.logged - 1
    for turn in range(RECALLED_TURNS):
        flags = 0
        if turn < begun:
            discarded = log[place] < NUM_CARDS
            card, start = log[place] if discarded else NO_CARD, log[place - discarded]
            flags = bit(TURN_STARTS - 1 if start == PASS else start - DRAW_STOCK)
            flags |= card_flags(as_int(card)) << TURN_STARTS
            place -= 1 + discarded
        write_bits(out, CARD_FLAGS + turn * _TURN_FLAGS, _TURN_FLAGS, flags)

"""Which cards a seat can place, and which it cannot."""

from .jit import rule
from .jit.intrinsics import as_int
from .sets import bit
from .state import NO_CARD, Struct


@rule
def face_up_cards(public: Struct) -> int:
    """The discard pile."""
    return public.buried | (0 if public.top == NO_CARD else bit(as_int(public.top)))


@rule
def unseen_cards(public: Struct, hand: int) -> int:
    """The cards that the holder of `hand` cannot place: those in the stock, or hidden in another hand."""
    seen = hand | face_up_cards(public)
    for seat in range(public.rules.num_players):
        seen |= public.seats[seat].took
    return public.rules.deck & ~seen

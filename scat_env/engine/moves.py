"""What each action does."""

from ..arrays import Array
from ..cards import DRAW_STOCK, KNOCK, NUM_CARDS, TAKE_DISCARD, THROW_DOWN
from .deal import draw_card, left_of, legal_moves, look_at_cards, refill_stock
from .jit import rule, shared_rule
from .jit.intrinsics import as_int
from .past import has_past, prefetch_past, remember_hand
from .sets import bit, suit_score
from .showdown import move_on, settle_hand
from .state import (
    BY_KNOCK,
    BY_MAX_TURNS,
    BY_REDEAL,
    BY_STOCK_OUT,
    BY_THIRTY_ONE,
    BY_THROW_DOWN,
    DISCARDING,
    DRAWING,
    NO_CARD,
    NOBODY,
    REDEAL,
    RESHUFFLE,
    SHOWING,
    THIRTY_ONE,
    THROWING,
    Struct,
)

PLAY_ON = -1  # in place of an ending


@rule
def _draw_stock(table: Struct, seat: int) -> None:
    known = table.public.seats[seat]
    table.seats[seat].hand |= bit(draw_card(table))
    known.draws += 1
    known.took_last = False
    table.public.phase = DISCARDING


@rule
def _take_discard(table: Struct, seat: int) -> None:
    public, known = table.public, table.public.seats[seat]
    card = as_int(public.top)
    table.seats[seat].hand |= bit(card)
    known.took |= bit(card)
    known.takes += 1
    known.took_last = True
    public.just_taken = card
    public.top = public.under_top
    if public.top != NO_CARD:
        public.buried &= ~bit(as_int(public.top))
    public.phase = DISCARDING


@rule
def _discard(table: Struct, seat: int, card: int) -> None:
    public, known = table.public, table.public.seats[seat]
    table.seats[seat].hand &= ~bit(card)
    known.took &= ~bit(card)
    known.threw |= bit(card)
    known.threw_last = card
    if public.top != NO_CARD:
        public.buried |= bit(as_int(public.top))
    public.under_top = public.top
    public.top = card
    public.just_taken = NO_CARD


@rule
def _end_turn(table: Struct, seat: int) -> int:
    public, rules = table.public, table.public.rules
    public.turn += 1
    public.phase = DRAWING
    public.to_move = left_of(public, seat)
    if suit_score(table.seats[seat].hand) == THIRTY_ONE:
        return BY_THIRTY_ONE
    if public.to_move == public.knocker:
        return BY_KNOCK
    if public.knocker == NOBODY:
        if public.stock_size == 0 and rules.stock_out != RESHUFFLE:
            return BY_REDEAL if rules.stock_out == REDEAL else BY_STOCK_OUT
        if public.turn >= rules.max_turns:
            return BY_MAX_TURNS
    if public.stock_size == 0 and rules.stock_out == RESHUFFLE:
        refill_stock(table, public.buried)
        public.buried = 0
        public.under_top = NO_CARD
    return PLAY_ON


@rule
def _decide_blind(table: Struct, seat: int, action: int) -> int:
    public = table.public
    if action == THROW_DOWN:
        public.knocker = seat
        return BY_THROW_DOWN
    if seat == public.dealer:
        look_at_cards(table)
    else:
        public.to_move = left_of(public, seat)
    return PLAY_ON


@rule
def _apply(table: Struct, seat: int, action: int) -> int:
    """Make the move, and return how it ends the hand, or PLAY_ON."""
    public = table.public
    if public.phase == SHOWING:
        return BY_THIRTY_ONE
    if public.phase == THROWING:
        return _decide_blind(table, seat, action)
    if action == TAKE_DISCARD:
        _take_discard(table, seat)
        return PLAY_ON
    if action < NUM_CARDS:
        _discard(table, seat, action)
    else:
        public.seats[seat].passed |= bit(as_int(public.top))
    if action == DRAW_STOCK:
        _draw_stock(table, seat)
        return PLAY_ON
    if action == KNOCK:
        public.knocker = seat
    return _end_turn(table, seat)


@shared_rule
def play(table: Struct, log: Array, action: int) -> None:
    """Play a legal action for the seat to move."""
    public = table.public
    log[public.logged] = action
    public.logged += 1
    table.steps += 1
    ending = _apply(table, as_int(public.to_move), action)
    if ending != PLAY_ON:
        prefetch_past(public, log)
        settle_hand(table, ending)
        if has_past(public, log):
            remember_hand(public, log)
        move_on(table)
    table.legal = legal_moves(public, table.seats[public.to_move].hand)

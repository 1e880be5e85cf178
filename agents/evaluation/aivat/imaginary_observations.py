"""Other cards that a seat might as well have held: AIVAT's imaginary observations, by a Markov chain.

A step exchanges two hidden cards, and is kept if the seat would still have made the same moves. The real
cards are one fair sample given those moves, and so is every state of a chain that starts from them.
That can be checked for a seat that has not moved yet, and for one that plays by the baseline's policy.
"""

import numpy as np

from scat_env import DRAW_STOCK, TAKE_DISCARD
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS
from scat_env.rules import MAX_PLAYERS
from scat_env.surface import (
    DISCARDING,
    DRAWING,
    PUBLIC,
    THIRTY_ONE,
    Struct,
    as_int,
    bit,
    call_address,
    count_bits,
    has,
    legal_moves,
    nth_member,
    random_below,
    random_word,
    rule,
    shared_rule,
    struct,
    suit_score,
)

_MOST_MOVES = 48  # of one seat in a hand; after more, its cards are left as they are
_STEPS = 8  # for each seat, between two playouts

# One seat's hand so far. `arrived` has the cards that came to it unseen: those dealt, then those drawn.
PAST = struct(
    publics=(PUBLIC, _MOST_MOVES),
    actions=("i1", _MOST_MOVES),
    arrived=("i1", HAND_SIZE + _MOST_MOVES),
    moves="i8",
    arrivals="i8",
    fixed="?",  # its cards cannot be exchanged
)


def new_pasts() -> Array:
    return np.zeros(MAX_PLAYERS, PAST)


@rule
def note_deal(table: Struct, pasts: Array) -> None:
    for seat in range(table.public.rules.num_players):
        past, hand = pasts[seat], table.seats[seat].hand
        past.moves, past.arrivals, past.fixed = 0, count_bits(hand), hand == 0
        for place in range(past.arrivals):
            past.arrived[place] = nth_member(hand, place)


@rule
def note_move(public: Struct, past: Struct, action: int, plays_by_policy: bool) -> None:
    """Call it before the move is played."""
    if public.phase == DRAWING or public.phase == DISCARDING:
        past.fixed |= not plays_by_policy or past.moves == _MOST_MOVES
        if not past.fixed:
            past.publics[past.moves], past.actions[past.moves] = public, action
            past.moves += 1


@rule
def note_draw(past: Struct, card: int) -> None:
    if not past.fixed:
        past.arrived[past.arrivals] = card
        past.arrivals += 1


@rule
def note_reshuffle(pasts: Array) -> None:
    """All know what is in the stock now."""
    for seat in range(len(pasts)):
        pasts[seat].fixed = True


@shared_rule
def _would_play_alike(policy: Struct, past: Struct, seat: int) -> bool:
    hand, drawn = 0, HAND_SIZE
    for place in range(HAND_SIZE):
        hand |= bit(as_int(past.arrived[place]))
    if suit_score(hand) == THIRTY_ONE:
        return False
    for move in range(past.moves):
        public, action = past.publics[move], as_int(past.actions[move])
        legal = legal_moves(public, hand)
        if not has(legal, action) or call_address(policy, (public, seat, hand, legal, 0.0)) != action:
            return False
        if action == DRAW_STOCK:
            hand |= bit(as_int(past.arrived[drawn]))
            drawn += 1
        elif action == TAKE_DISCARD:
            hand |= bit(as_int(public.top))
        elif action < NUM_CARDS:
            hand &= ~bit(action)
            if suit_score(hand) == THIRTY_ONE:
                return False
    return True


@rule
def _try_stock_card(policy: Struct, table: Struct, past: Struct, seat: int, key: np.uint64) -> None:
    hidden = table.seats[seat].hand & ~table.public.seats[seat].took
    if hidden == 0 or table.public.stock_size == 0:
        return
    held = nth_member(hidden, random_below(key, as_int(0), count_bits(hidden)))
    place, slot = random_below(key, as_int(1), as_int(table.public.stock_size)), 0
    while past.arrived[slot] != held:
        slot += 1
    past.arrived[slot] = table.stock[place]
    if _would_play_alike(policy, past, seat):
        table.seats[seat].hand ^= bit(held) | bit(as_int(table.stock[place]))
        table.stock[place] = held
    else:
        past.arrived[slot] = held


@rule
def _try_other_order(policy: Struct, past: Struct, seat: int, key: np.uint64) -> None:
    one, other = random_below(key, as_int(0), past.arrivals), random_below(key, as_int(1), past.arrivals)
    if one != other and max(one, other) >= HAND_SIZE:
        past.arrived[one], past.arrived[other] = past.arrived[other], past.arrived[one]
        if not _would_play_alike(policy, past, seat):
            past.arrived[one], past.arrived[other] = past.arrived[other], past.arrived[one]


@shared_rule
def imagine(policy: Struct, table: Struct, pasts: Array, key: np.uint64) -> None:
    """Walk the chain of each seat but the one to move. It changes the table and the pasts."""
    public = table.public
    if public.phase != DRAWING and public.phase != DISCARDING:
        return
    for seat in range(public.rules.num_players):
        if seat != public.to_move and not pasts[seat].fixed:
            for step in range(seat * _STEPS, (seat + 1) * _STEPS):
                if step % 2:
                    _try_stock_card(policy, table, pasts[seat], seat, random_word(key, step))
                else:
                    _try_other_order(policy, pasts[seat], seat, random_word(key, step))

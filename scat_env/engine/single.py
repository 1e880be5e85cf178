"""The engine's entry points, other than the batch loop: for one table, and for views and states."""

import numpy as np

from ..arrays import Array
from ..cards import NUM_PLACES
from .deal import branch, moves_open_to, stack_card, start_episode, visible_hand
from .encoders import encode_state, observe, write_mask
from .jit import kernel
from .jit.intrinsics import address_of, array_at, as_int, copy_bytes, count_bits
from .moves import play
from .past import has_past, past_of
from .sets import hand_score, has
from .sorted_vector import card_action, card_in, places_of
from .state import ENCODER, NO_CARD, TABLE_SPANS, SeatView
from .turns import callers_cards, copy_view, draw_rivals

REFUSED = -2
HAND_ENDED = 100  # added to the seat to move


@kernel
def start_one(tables: Array, logs: Array, setup: Array) -> int:
    start_episode(tables[0], logs[0], setup[0])
    return tables[0].public.to_move


@kernel
def draw_for_one(tables: Array, draws: Array) -> None:
    draw_rivals(tables[0], address_of(draws))


@kernel
def step_one(tables: Array, logs: Array, action: int, is_sorted: bool) -> int:
    """Returns the seat to move, plus HAND_ENDED if a hand ended; or REFUSED."""
    table = tables[0]
    if is_sorted and action >= NUM_PLACES:
        action = card_action(0, action)
    elif is_sorted and table.legal:
        seat = as_int(table.public.to_move)
        action = card_action(
            places_of(SeatView(table.public, seat, table.seats[seat].hand, table.legal)), action
        )
    if not has(table.legal, action):
        return REFUSED
    hands = table.public.hands
    play(table, logs[0], action)
    return table.public.to_move + (HAND_ENDED if table.public.hands > hands else 0)


@kernel
def stack_one(tables: Array, card: int) -> None:
    tables[0].stacked = 0
    stack_card(tables[0], card)


@kernel
def observe_one(
    encoder_at: int, tables: Array, logs: Array, seat: int, observation: Array, mask: Array
) -> None:
    table = tables[0]
    view = SeatView(table.public, seat, visible_hand(table, seat), moves_open_to(table, seat))
    write_mask(mask, observe(array_at(encoder_at, 1, ENCODER)[0], view, logs[0], observation))


@kernel
def score_cards(tables: Array, cards: int) -> int:
    return hand_score(tables[0].public.rules, cards)


@kernel
def copy_views(tables: Array, rows: Array, seats: Array, views: Array) -> None:
    for place in range(len(rows)):
        copy_view(tables[rows[place]], seats[place], views[place])


@kernel
def encode_views(encoder: Array, views: Array, logs: Array, observations: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        observe(
            encoder[0], SeatView(view.public, view.seat, view.hand, view.legal), logs[row], observations[row]
        )


@kernel
def sort_hands(views: Array, actions: Array) -> None:
    """Begin each row of `actions` with the cards of that view's sorted hand."""
    for row in range(len(views)):
        view = views[row]
        places = places_of(SeatView(view.public, view.seat, view.hand, view.legal))
        for place in range(NUM_PLACES):
            actions[row, place] = card_in(places, place) if place < count_bits(view.hand) else NO_CARD


@kernel
def encode_states(tables: Array, is_sorted: bool, states: Array) -> None:
    for row in range(len(tables)):
        view = SeatView(tables[row].public, *callers_cards(tables[row]))
        encode_state(tables[row], view, is_sorted, states[row])


@kernel
def branch_rows(tables: Array, rows: Array, seed: np.uint64) -> None:
    for place in range(len(rows)):
        branch(tables[rows[place]], seed)


@kernel
def copy_spans(tables: Array, logs: Array, rows: Array, spans: Array, packed: Array, unpack: bool) -> None:
    """Copy the `used_spans` of these rows to lie end to end in `packed`, or with `unpack` back again."""
    for place in range(len(rows)):
        row, packed_at = rows[place], address_of(packed[place])
        table_at, log_at = address_of(tables) + row * tables.itemsize, address_of(logs[row])
        for span in range(len(spans)):
            at, size = (table_at if span < TABLE_SPANS else log_at) + spans[span, 0], spans[span, 1]
            copy_bytes(packed_at if unpack else at, at if unpack else packed_at, size)
            packed_at += size
        tables[row].row = row


@kernel
def longest_logs(tables: Array, logs: Array, rows: Array) -> tuple[int, int]:
    """In these rows, the most actions in a hand in play, and in a last hand."""
    present = last = 0
    for place in range(len(rows)):
        public, log = tables[rows[place]].public, logs[rows[place]]
        present = max(present, public.logged)
        last = max(last, past_of(public, log).logged if has_past(public, log) else 0)
    return present, last

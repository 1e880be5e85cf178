"""The loop over many tables, where agents fill the seats that the caller does not play."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cards import KNOCK, PASS
from ..rules import Rules
from .deal import ONLY_PASS, start_episode
from .encoders import observe, write_mask
from .jit import kernel, rule
from .jit.intrinsics import address_of, array_at, call_address, lowest_bit, prefetch, prefetch_start
from .moves import play
from .past import prefetch_past
from .policies import BLOCK_ROWS
from .sets import has, seat_count
from .sorted_vector import PLACES_SHIFT, card_action, card_in
from .state import CALLER, DISCARDING, NOBODY, OVER, SETTLED, TABLE, TABLE_SPANS, SeatView, Struct, used_spans
from .turns import (
    agent_to_move,
    callers_cards,
    draw_rivals,
    is_finished,
    run_policies,
)

# The stages of `advance`. Agents play between the first two and the rest, which wait for them.
MOVE = 1  # play the caller's action
RESTART = 2  # deal a new episode where the last one was closed, in place of a move
PAY = 4  # hand over rewards, and close the episodes that are over
SHOW = 8  # write what the caller sees
SHOW_CLOSED = 16  # the same, for closed episodes only
RESUME = 32  # leave out the tables that were not kept waiting

# What `advance` reports.
REPLACED = 1  # an illegal action was replaced
WAITING = 2  # an agent is still to move somewhere: it lives in Python, or its allowance ran out

_OWN_PART, _PUBLIC_PART = used_spans(Rules())[:TABLE_SPANS, 1].tolist()  # bytes, for two players
_TABLE_SIZE = TABLE.itemsize
_AHEAD = 2  # tables; the one to prefetch need not exist


class Batch(NamedTuple):
    tables: Array
    logs: Array
    policies: Array
    setup: Array  # one SETUP
    options: Array  # one OPTIONS


class Observed(NamedTuple):
    """For each table, what the caller sees."""

    observations: Array
    masks: Array
    seats: Array
    hands: Array
    losses: Array
    in_game: Array  # a set of seats

    @classmethod
    def empty(cls, count: int, width: int, actions: int, players: int, dtype: type) -> "Observed":
        return cls(
            np.empty((count, width), dtype),
            np.empty((count, actions), np.int8),
            np.empty(count, np.int64),
            np.empty(count, np.int64),
            np.empty((count, players), np.int64),
            np.empty(count, np.int16),
        )


class Feedback(NamedTuple):
    """For each table, what came of the caller's move."""

    rewards: Array  # by seat, from seat 0
    ended: Array
    truncated: Array
    hand_ended: Array  # the table's latest action ended a hand
    replaced: Array

    @classmethod
    def empty(cls, count: int, paid_seats: int) -> "Feedback":
        flags = np.empty(count, bool), np.empty(count, bool), np.empty(count, bool), np.empty(count, bool)
        return cls(np.empty((count, paid_seats)), *flags)


# Python passes the groups as plain tuples, which numba takes in sooner.
Arrays = tuple[Array, ...]


@rule
def _move(table: Struct, log: Array, action: int, options: Struct, row: int) -> bool:
    """Play the caller's action, or `replace_illegal`'s in its place. Returns whether it was replaced."""
    table.moved = True
    table.callers_steps += 1
    places = array_at(options.places, row + 1, np.int64)[row] if options.places else 0
    if options.places:
        action = card_action(places, action)
    if is_finished(table):
        return action != PASS
    if (action == KNOCK) | (table.public.knocker != NOBODY):  # the hand is about to end
        prefetch_past(table.public, log)
    replaced = not has(table.legal, action)
    if replaced and options.places and table.public.phase == DISCARDING:
        action = card_in(places, card_in(places, 0) == table.public.just_taken)
    elif replaced:
        action = PASS if table.legal & ONLY_PASS else lowest_bit(table.legal)
    play(table, log, action)
    return replaced


@rule
def _pay(table: Struct, time_limit: int, feedback: Feedback, row: int) -> None:
    """A table that has just been dealt keeps what it owes until the caller has moved."""
    moved = table.moved
    for seat in range(feedback.rewards.shape[1] & 0xF):
        unpaid = table.seats[seat].unpaid
        feedback.rewards[row, seat], table.seats[seat].unpaid = (unpaid, 0.0) if moved else (0.0, unpaid)
    ended = feedback.ended[row] = (moved | table.closed) & is_finished(table)
    truncated = feedback.truncated[row] = table.callers_steps >= time_limit
    feedback.hand_ended[row] = (table.public.logged == 0) | (table.public.phase == OVER)
    table.closed, table.moved = ended | truncated, False


@rule
def _show(table: Struct, log: Array, options: Struct, observed: Observed, row: int) -> None:
    public, view = table.public, SeatView(table.public, *callers_cards(table))
    legal, seat = observe(options.encoder, view, log, observed.observations[row]), view.seat
    write_mask(observed.masks[row], legal)
    if options.places:
        array_at(options.places, row + 1, np.int64)[row] = legal >> PLACES_SHIFT
    observed.seats[row], observed.hands[row], observed.in_game[row] = seat, public.hands, public.in_game
    for other in range(seat_count(public)):
        observed.losses[row, other] = public.seats[other].last_loss


@rule
def _prefetch(tables: Array, logs: Array, row: int) -> None:
    """The observations push the tables out of the cache."""
    table = array_at(address_of(tables) + row * _TABLE_SIZE, 1, TABLE)[0]
    prefetch_start(table, _OWN_PART)
    prefetch_start(table.public, _PUBLIC_PART)
    prefetch(array_at(address_of(logs) + row * logs.shape[1], 1, np.int8), 0)


@kernel
def advance(
    first: int,
    stop: int,
    stages: int,
    given: Arrays,
    actions: Array,
    to_observe: Arrays,
    to_feed_back: Arrays,
) -> int:
    """Take these tables through the stages. Returns REPLACED and WAITING, where they apply."""
    batch, observed, feedback = Batch(*given), Observed(*to_observe), Feedback(*to_feed_back)
    tables, logs, options, report = batch.tables, batch.logs, batch.options[0], 0
    movers = array_at(options.movers, len(tables), np.int16)  # so that tables at rest stay out of the cache
    for start in range(first, stop, options.span):
        end = min(start + options.span, stop)
        rows = range(np.uint32(start), np.uint32(end))  # a signed row is tested for its sign at every use
        for row in rows:
            if stages & RESUME and movers[row] == SETTLED:
                continue
            table, log = tables[row], logs[row]
            _prefetch(tables, logs, row + _AHEAD)
            if stages & MOVE:
                feedback.replaced[row] = not table.closed and _move(table, log, actions[row], options, row)
                report |= REPLACED * feedback.replaced[row]
            if stages & RESTART and table.closed:
                start_episode(table, log, batch.setup[0])
                if options.draws:
                    draw_rivals(table, options.draws)
            movers[row] = agent_to_move(table)
            if movers[row] != CALLER:
                run_policies(table, log, batch.policies, options.allowance)
                movers[row] = agent_to_move(table)
        if options.address:
            block = address_of(tables[start:]), end - start, address_of(logs[start:]), logs.shape[1]
            agents = address_of(movers[start:]), address_of(batch.policies), len(batch.policies)
            call_address(options, (*block, *agents))
        for row in rows:
            if movers[row] != CALLER:
                report |= WAITING * (movers[row] != SETTLED)
                continue
            table, movers[row] = tables[row], SETTLED
            if options.span > BLOCK_ROWS:
                _prefetch(tables, logs, row + _AHEAD)
            if stages & PAY:
                _pay(table, options.time_limit, feedback, row)
            if stages & SHOW or (stages & SHOW_CLOSED and table.closed):
                _show(table, logs[row], options, observed, row)
    return report

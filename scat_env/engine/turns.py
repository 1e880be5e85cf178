"""Whose move it is at a table with seated agents, and the compiled agents' moves, by view or by block."""

import functools
from typing import Any

import numba
import numpy as np

from ..arrays import Array
from ..cards import NUM_ACTIONS, NUM_SORTED_ACTIONS
from .deal import (
    ONLY_PASS,
    RIVALS_COUNTER,
    agent_chance,
    moves_open_to,
    random_fraction,
    random_word,
    visible_hand,
)
from .jit import callback, kernel, rule, shared_rule
from .jit.intrinsics import address_of, array_at, as_int, call_address, lowest_bit, prefetch, stack_array
from .moves import play
from .policies import BLOCK_ROWS, BY_BLOCK, BY_VIEW, IN_PYTHON, MAX_SPAN, POLICY, WITH_PAST, ask_for_block
from .sets import bit, has
from .sorted_vector import card_action
from .state import CALLER, DRAW, OPTIONS, OVER, TABLE, VIEW, Struct

LEAST_ALLOWANCE = 32  # moves that compiled agents may make at a table before Python gets to see Ctrl-C
_NO_ACTION = -1
_DRAW_SIZE = DRAW.itemsize

_WEIGHTS_IN_A_LINE, _MOST_PREFETCHED = 16, 96 * 1024  # of the cache; and what a core's own can hold
_MOVES_IN_A_ROW = 4  # by one policy, such as a draw and its discard, while its weights are in the cache


@rule
def is_finished(table: Struct) -> bool:
    """The episode is over, or all the caller's seats are out."""
    public = table.public
    return (public.phase == OVER) | (table.callers != 0) & (table.callers & public.in_game == 0)


@rule
def agent_to_move(table: Struct) -> int:
    return CALLER if is_finished(table) else as_int(table.seats[table.public.to_move].agent)


@rule
def callers_seat(table: Struct) -> int:
    return lowest_bit(table.callers) if is_finished(table) else as_int(table.public.to_move)


@rule
def callers_moves(table: Struct) -> int:
    """A finished episode offers the forced pass, so that a mask is never empty."""
    return ONLY_PASS if is_finished(table) else table.legal


@rule
def callers_cards(table: Struct) -> tuple[int, int, int]:
    """The caller's seat, the hand that it sees and its legal moves: the rest of a SeatView."""
    seat = callers_seat(table)
    return seat, visible_hand(table, seat), callers_moves(table)


@rule
def is_legal(table: Struct, action: int) -> bool:
    return 0 <= action < NUM_ACTIONS and has(table.legal, action)


@rule
def copy_view(table: Struct, seat: int, out: Struct) -> None:
    out.public = table.public
    out.seat, out.hand, out.legal = seat, visible_hand(table, seat), moves_open_to(table, seat)
    out.chance = agent_chance(table)


@rule
def draw_rivals(table: Struct, draws_at: int) -> None:
    """Fill the seats of populations, for an episode that has just been dealt."""
    players, key = table.public.rules.num_players, random_word(table.episode_key, RIVALS_COUNTER)
    for seat in range(players):
        if table.seats[seat].pool:
            address = draws_at + (table.seats[seat].pool - 1) * _DRAW_SIZE
            first, left = 0, as_int(array_at(address, 1, DRAW)[0].members)
            draws = array_at(address, left, DRAW)
            chance = random_fraction(key, seat - table.anchor + players * (seat < table.anchor))
            while left > 1:
                half = left // 2
                first += half * (chance >= draws[first + half - 1].limit)
                left -= half
            table.seats[seat].agent = draws[first].agent


@rule
def _notes_at(table: Struct, seat: int, policy: Struct) -> int:
    """The address of a seat's notes, which are wiped before their first use in an episode."""
    address = policy.notes + (table.row * table.public.rules.num_players + seat) * policy.note_stride
    if not has(as_int(table.noted), seat):
        table.noted |= bit(seat)
        notes = array_at(address, policy.note_count, np.float32)
        for place in range(len(notes)):
            notes[place] = 0
    return address


@shared_rule
def _ask_with_past(table: Struct, log: Array, policy: Struct) -> int:
    """The policy's action, or _NO_ACTION if it chose an illegal one or has nowhere to keep its notes."""
    if table.refused or (policy.note_count and not policy.notes):
        return _NO_ACTION
    seat = as_int(table.public.to_move)
    seen = table.public, seat, visible_hand(table, seat), table.legal, agent_chance(table)
    action = call_address(policy, (*seen, _notes_at(table, seat, policy), address_of(log), len(log)))
    table.refused = not is_legal(table, action)
    return _NO_ACTION if table.refused else action


@shared_rule
def run_policies(table: Struct, log: Array, policies: Array, allowance: int) -> None:
    """Play on while the seat to move has a policy that goes by view, for at most `allowance` moves."""
    for _ in range(allowance):
        agent = agent_to_move(table)
        if agent == CALLER:
            return
        if policies[agent].kind == BY_VIEW:
            seat = as_int(table.public.to_move)
            seen = table.public, seat, visible_hand(table, seat), table.legal, agent_chance(table)
            action = call_address(policies[agent], seen)
        elif policies[agent].kind == WITH_PAST:
            action = _ask_with_past(table, log, policies[agent])
            if action == _NO_ACTION:
                return
        else:
            return
        play(table, log, action)


@kernel
def first_refused(tables: Array, places: Array, actions: Array, must_be_legal: bool) -> int:
    """The first table whose action is out of range, or illegal if that matters; or -1.

    Sorted actions come with the `places` that each table last showed, and others with none.
    """
    for row in range(len(actions)):
        if not 0 <= actions[row] < (NUM_SORTED_ACTIONS if len(places) else NUM_ACTIONS):
            return row
        if must_be_legal and not tables[row].closed:
            action = card_action(places[row], actions[row]) if len(places) else actions[row]
            if not has(callers_moves(tables[row]), action):
                return row
    return -1


@kernel
def find_waiting(tables: Array, movers: Array, ends: Array, rows: Array, seats: Array) -> None:
    """List the tables at which an agent is to move, agent by agent. `ends` gets where each agent's end."""
    for agent in range(len(ends)):
        ends[agent] = 0
    for row in range(len(tables)):
        if movers[row] >= 0:
            movers[row] = agent_to_move(tables[row])
            if movers[row] != CALLER:
                ends[movers[row]] += 1
    start = 0
    for agent in range(len(ends)):
        ends[agent], start = start, start + ends[agent]
    for row in range(len(tables)):
        agent = movers[row]
        if agent >= 0:
            rows[ends[agent]], seats[ends[agent]] = row, tables[row].public.to_move
            ends[agent] += 1


@kernel
def play_rows(tables: Array, logs: Array, policies: Array, rows: Array, actions: Array) -> int:
    """Play an agent's actions, and some of the replies of policies that go by view.

    Returns the place of the first illegal action, with none played; or -1.
    """
    for place in range(len(rows)):
        if not is_legal(tables[rows[place]], actions[place]):
            return place
    for place in range(len(rows)):
        row = rows[place]
        play(tables[row], logs[row], actions[place])
        run_policies(tables[row], logs[row], policies, as_int(LEAST_ALLOWANCE))
    return -1


@kernel
def copy_callers_views(tables: Array, views: Array) -> None:
    for row in range(len(tables)):
        copy_view(tables[row], callers_seat(tables[row]), views[row])
        views[row].legal = callers_moves(tables[row])


@rule
def _prefetch_weights(policy: Struct) -> None:
    weights = array_at(policy.weights, policy.weight_count, np.float32)
    for place in range(0, min(len(weights), _MOST_PREFETCHED), _WEIGHTS_IN_A_LINE):
        prefetch(weights, place)


@rule
def _serve(
    agent: int, rows: Array, tables: Array, logs_at: int, log_size: int, movers: Array, policies: Array
) -> None:
    """Play at these tables, at most BLOCK_ROWS, for as long as they wait for this agent."""
    views, actions, waiting = stack_array(BLOCK_ROWS, VIEW), stack_array(BLOCK_ROWS, np.int64), len(rows)
    for _ in range(_MOVES_IN_A_ROW):
        if not waiting or policies[agent].kind != BY_BLOCK:
            return
        for place in range(waiting):
            table = tables[rows[place]]
            copy_view(table, as_int(table.public.to_move), views[place])
        ask_for_block(policies[agent], views[:waiting], actions)
        asked, waiting = waiting, 0
        for place in range(asked):
            row = rows[place]
            table, log = tables[row], array_at(logs_at + row * log_size, log_size, np.int8)
            if is_legal(table, actions[place]):
                play(table, log, actions[place])
                run_policies(table, log, policies, as_int(LEAST_ALLOWANCE))
            else:
                policies[agent].kind = IN_PYTHON  # where the fault can be put into words
            movers[row], rows[waiting] = agent_to_move(table), row
            waiting += movers[row] == agent


def _serve_blocks(
    options: Struct,
    tables_at: int,
    count: int,
    logs_at: int,
    log_size: int,
    movers_at: int,
    policies_at: int,
    agents: int,
) -> int:
    """Serve each such policy's tables, of at most MAX_SPAN, one policy after another; and again."""
    tables, policies = array_at(tables_at, count, TABLE), array_at(policies_at, agents, POLICY)
    movers, queue = array_at(movers_at, count, np.int16), stack_array(MAX_SPAN, np.int16)
    own = stack_array(MAX_SPAN, np.int16)
    for _ in range(options.allowance // _MOVES_IN_A_ROW):
        queued = 0
        for row in range(count):
            if movers[row] >= 0 and policies[movers[row]].kind == BY_BLOCK:
                queue[queued] = row
                queued += 1
        if not queued:
            break
        while queued:
            agent, waiting, left = as_int(movers[queue[0]]), 0, 0
            for place in range(queued):
                own[waiting] = queue[left] = row = queue[place]
                waiting += movers[row] == agent
                left += movers[row] != agent
            queued, blocks = left, (waiting + BLOCK_ROWS - 1) // BLOCK_ROWS
            if options.span > BLOCK_ROWS:  # the policies push each other's weights out of the cache
                _prefetch_weights(policies[agent])
            for block in range(blocks):
                rows = own[waiting * block // blocks : waiting * (block + 1) // blocks]
                _serve(agent, rows, tables, logs_at, log_size, movers, policies)
    return 0


@functools.cache
def block_server() -> Any:
    """The compiled function, whose `address` goes into OPTIONS, so that only its users wait for it."""
    signature = numba.int64(numba.from_dtype(OPTIONS), *[numba.int64] * 7)
    return callback(_serve_blocks, signature, source=_serve_blocks)

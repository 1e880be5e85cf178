"""Whose move it is at a table with seated agents, and the compiled agents' own moves."""

import numpy as np

from ..arrays import Array
from ..cards import NUM_ACTIONS, NUM_PLACES, NUM_SORTED_ACTIONS
from .chance import RIVALS_COUNTER, agent_chance, random_fraction, random_word
from .dealing import ONLY_PASS, moves_open_to, visible_hand
from .jit import kernel, rule, shared_rule
from .jit.intrinsics import as_int, call_address, lowest_bit
from .jit.memory import address_of, array_at
from .moves import play
from .policies import BY_VIEW, WITH_PAST
from .sets import bit, has
from .sorting import card_action
from .state import CALLER, DRAW, NO_CARD, OVER, SeatView, Struct

LEAST_ALLOWANCE = 32  # moves that compiled agents may make at a table before Python gets to see Ctrl-C
_NO_ACTION = -1
_DRAW_SIZE = DRAW.itemsize


@rule
def is_finished(table: Struct) -> bool:
    """The episode is over, or all the caller's seats are out."""
    public = table.public
    return public.phase == OVER or (table.callers != 0 and table.callers & public.in_game == 0)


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


@rule
def _is_open(table: Struct, action: int, is_sorted: bool) -> bool:
    """Whether the caller may take this action of its encoding."""
    seat, legal = callers_seat(table), callers_moves(table)
    if not is_sorted:
        return has(legal, action)
    if (
        action < NUM_PLACES and table.public.just_taken == NO_CARD
    ):  # all places or none, so they need no sorting
        return legal & table.seats[seat].hand != 0
    return has(legal, card_action(SeatView(table.public, seat, table.seats[seat].hand, legal), action))


@kernel
def first_refused(tables: Array, actions: Array, must_be_legal: bool, is_sorted: bool) -> int:
    """The first table whose action is out of range, or illegal if that matters; or -1."""
    for row in range(len(actions)):
        if not 0 <= actions[row] < (NUM_SORTED_ACTIONS if is_sorted else NUM_ACTIONS):
            return row
        if must_be_legal and not tables[row].closed and not _is_open(tables[row], actions[row], is_sorted):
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

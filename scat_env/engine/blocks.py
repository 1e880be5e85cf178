"""Plays the seats of policies that go by block. The batch loop calls this by its address, so that only those
who seat such a policy wait for it to compile.
"""

import functools
from typing import Any

import numba
import numpy as np

from ..arrays import Array
from .jit import callback, rule
from .jit.intrinsics import as_int, prefetch
from .jit.memory import array_at, stack_array
from .moves import play
from .policies import BLOCK_ROWS, BY_BLOCK, IN_PYTHON, MAX_SPAN, POLICY, ask_for_block
from .state import OPTIONS, TABLE, VIEW, Struct
from .turns import LEAST_ALLOWANCE, agent_to_move, copy_view, is_legal, run_policies

_WEIGHTS_IN_A_LINE, _MOST_PREFETCHED = 16, 96 * 1024  # of the cache; and what a core's own can hold
_MOVES_IN_A_ROW = 4  # by one policy, such as a draw and its discard, while its weights are in the cache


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
    """The compiled function, whose `address` goes into OPTIONS."""
    signature = numba.int64(numba.from_dtype(OPTIONS), *[numba.int64] * 7)
    return callback(_serve_blocks, signature, source=_serve_blocks)

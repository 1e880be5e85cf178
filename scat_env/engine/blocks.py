"""Plays the seats of policies that go by block. The batch loop calls this by its address, so that only those
who seat such a policy wait for it to compile.
"""

import functools
from typing import Any

import numba
import numpy as np

from .jit import callback
from .memory import array_at, stack_array
from .moves import play
from .native import as_int
from .policies import BLOCK_ROWS, BY_BLOCK, IN_PYTHON, MAX_SPAN, POLICY, ask_for_block
from .state import CALLER, OPTIONS, TABLE, VIEW, Struct
from .turns import LEAST_ALLOWANCE, agent_to_move, copy_view, is_legal, run_policies


def _serve_blocks(
    options: Struct, tables_at: int, count: int, logs_at: int, log_size: int, policies_at: int, agents: int
) -> int:
    """Ask each such policy for all the tables that wait for it, BLOCK_ROWS at a time; and again."""
    tables, policies = array_at(tables_at, count, TABLE), array_at(policies_at, agents, POLICY)
    views, actions = stack_array(BLOCK_ROWS, VIEW), stack_array(BLOCK_ROWS, np.int64)
    unsettled, asked = stack_array(MAX_SPAN, np.int16), stack_array(BLOCK_ROWS, np.int16)
    queue, movers = stack_array(MAX_SPAN, np.int16), stack_array(MAX_SPAN, np.int16)
    for row in range(count):
        unsettled[row] = row
    for _ in range(options.allowance):
        queued = 0
        for place in range(count):
            agent = agent_to_move(tables[unsettled[place]])
            if agent != CALLER and policies[agent].kind == BY_BLOCK:
                queue[queued] = unsettled[queued] = unsettled[place]
                movers[queued] = agent
                queued += 1
        count = queued
        if not count:
            break
        while queued:
            agent, waiting, left = as_int(movers[0]), 0, 0
            for place in range(queued):
                if movers[place] == agent and waiting < BLOCK_ROWS:
                    table = tables[queue[place]]
                    copy_view(table, as_int(table.public.to_move), views[waiting])
                    asked[waiting] = queue[place]
                    waiting += 1
                else:
                    queue[left], movers[left] = queue[place], movers[place]
                    left += 1
            queued = left
            ask_for_block(policies[agent], views[:waiting], actions)
            for place in range(waiting):
                table = tables[asked[place]]
                log = array_at(logs_at + asked[place] * log_size, log_size, np.int8)
                if is_legal(table, actions[place]):
                    play(table, log, actions[place])
                    run_policies(table, log, policies, as_int(LEAST_ALLOWANCE))
                else:
                    policies[agent].kind = IN_PYTHON  # where the fault can be put into words
    return 0


@functools.cache
def block_server() -> Any:
    """The compiled function, whose `address` goes into OPTIONS."""
    signature = numba.int64(numba.from_dtype(OPTIONS), *[numba.int64] * 6)
    return callback(_serve_blocks, signature, source=_serve_blocks)

"""Agents that run inside the compiled loop. They are called by address, so the loop never recompiles."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from .jit import callback, kernel
from .native import call_policy
from .state import PUBLIC, Array, Record, SeatView, record

MAX_PARAMETERS = 127
POLICY = record(address="i8", parameters=("f8", MAX_PARAMETERS))  # address 0: an agent that lives in Python

# A `rule` from a view, the policy's parameters and a random number in [0, 1) to a legal action.
Choice = Callable[[SeatView, Array, float], int]


@functools.cache
def _compile(choose: Choice) -> Any:
    def entry(policy: Record, public: Record, seat: int, hand: int, legal: int, chance: float) -> int:
        return choose(SeatView(public, seat, hand, legal), policy.parameters, chance)

    word = numba.int64
    signature = word(numba.from_dtype(POLICY), numba.from_dtype(PUBLIC), word, word, word, numba.float64)
    return callback(entry, signature, source=choose)


def make_policy(choose: Choice, parameters: Sequence[float] = ()) -> Array:
    """One POLICY record. It holds an address, so it must not leave this process."""
    policy = np.zeros(1, POLICY)
    policy["address"] = _compile(choose).address
    policy["parameters"][0, : len(parameters)] = parameters
    return policy


@kernel
def ask_policy(policy: Array, views: Array, actions: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        actions[row] = call_policy(policy[0], view.public, view.seat, view.hand, view.legal, view.chance)

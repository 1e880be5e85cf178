"""Agents that run inside the compiled loop. They are called by address, so the loop never recompiles."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np

from ..arrays import Array
from .jit import callback, kernel, rule, shared_rule
from .jit.intrinsics import address_of, array_at, call_address, stack_array
from .state import PUBLIC, VIEW, SeatView, Struct, struct

MAX_PARAMETERS = 127
BLOCK_ROWS = 64  # tables that go through the loop together; they stay in the nearest cache
MAX_SPAN = 4_096  # the most that do, where several networks must each fill their blocks from them
# Where an agent's moves are chosen: in Python; or in the loop, for one view, for a block of views, or for
# one view together with the past and the seat's notes.
IN_PYTHON, BY_VIEW, BY_BLOCK, WITH_PAST = range(4)
POLICY = struct(
    kind="i8",
    address="i8",
    weights="i8",
    weight_count="i8",
    styles="i8",
    style_count="i8",
    note_count="i8",
    notes="i8",  # the tables fill in this address, and the bytes that each seat has there
    note_stride="i8",
    parameters=("f8", MAX_PARAMETERS),
)

# A `rule` from a view, the policy's parameters and a random number in [0, 1) to a legal action.
Choice = Callable[[SeatView, Array, float], int]
# A `rule` of 1 to BLOCK_ROWS VIEW structs, the parameters, the weights, and the actions to fill in.
BlockChoice = Callable[[Array, Array, Array, Array], None]

_WORD, _POLICY = numba.int64, numba.from_dtype(POLICY)
_SEEN = _POLICY, numba.from_dtype(PUBLIC), _WORD, _WORD, _WORD, numba.float64  # a view, and a chance

MAX_NOTES = 1_024


@dataclass(frozen=True)
class CompiledPolicy:
    """It holds addresses, so it must not leave this process."""

    struct: Array  # one POLICY
    weights: Array | None = None  # kept alive for the struct, which points at them

    def act(self, views: Array, logs: Array | None = None) -> Array:
        """An action for each VIEW struct. Only a policy with a past reads their `logs`."""
        actions = np.empty(len(views), np.int64)
        _ask_policy(self.struct, np.ascontiguousarray(views), actions)
        return actions


def make_policy(choose: Choice, parameters: Sequence[float] = ()) -> CompiledPolicy:
    """The policy that calls the rule `choose` for each view, with these parameters."""
    return CompiledPolicy(policy_struct(BY_VIEW, _compile(choose), parameters))


def make_block_policy(choose: BlockChoice, parameters: Sequence[float], weights: Array) -> CompiledPolicy:
    """The policy that calls `choose` for blocks of views. `weights`, a flat float32 array, is not copied.

    If it ever chooses an illegal action, the tables ask its agent through `act_batch` from then on.
    """
    if weights.dtype != np.float32 or weights.ndim != 1 or not weights.flags.c_contiguous:
        raise ValueError("a policy's weights must be one contiguous row of float32")
    policy = policy_struct(BY_BLOCK, _compile_for_blocks(choose), parameters)
    policy["weights"], policy["weight_count"] = weights.ctypes.data, len(weights)
    return CompiledPolicy(policy, weights)


def policy_struct(kind: int, compiled: Any, parameters: Sequence[float]) -> Array:
    policy = np.zeros(1, POLICY)
    policy["kind"], policy["address"] = kind, compiled.address
    policy["parameters"][0, : len(parameters)] = parameters
    return policy


@functools.cache
def _compile(choose: Choice) -> Any:
    def entry(policy: Struct, public: Struct, seat: int, hand: int, legal: int, chance: float) -> int:
        return choose(SeatView(public, seat, hand, legal), policy.parameters, chance)

    return callback(entry, _WORD(*_SEEN), source=choose)


@functools.cache
def _compile_for_blocks(choose: BlockChoice) -> Any:
    def entry(policy: Struct, views: int, count: int, actions: int) -> int:
        weights = array_at(policy.weights, policy.weight_count, np.float32)
        choose(array_at(views, count, VIEW), policy.parameters, weights, array_at(actions, count, np.int64))
        return 0

    return callback(entry, _WORD(_POLICY, _WORD, _WORD, _WORD), source=choose)


@rule
def ask_for_block(policy: Struct, views: Array, actions: Array) -> None:
    call_address(policy, (address_of(views), len(views), address_of(actions)))


@kernel
def _ask_policy(policies: Array, views: Array, actions: Array) -> None:
    policy = policies[0]
    if policy.kind == BY_BLOCK:
        for first in range(0, len(views), BLOCK_ROWS):
            ask_for_block(policy, views[first : first + BLOCK_ROWS], actions[first:])
        return
    for row in range(len(views)):
        view = views[row]
        actions[row] = call_address(policy, (view.public, view.seat, view.hand, view.legal, view.chance))


class Mind(NamedTuple):
    """What such a policy has besides the view."""

    notes: Array  # float32s that it may write: this seat's alone, and all 0 at the start of an episode
    log: Array  # for `has_past`, `past_of` and `tally_of`; it begins with this hand's actions
    styles: Array  # POLICY structs, for `ask_style`


# A `rule` from a view, the policy's parameters, a random number in [0, 1) and a Mind to a legal action.
RememberingChoice = Callable[[SeatView, Array, float, Mind], int]


@dataclass(frozen=True)
class RememberingPolicy(CompiledPolicy):
    styles: tuple[Any, ...] = ()  # kept alive for the struct, which points at them

    def act(self, views: Array, logs: Array | None = None, notes: Array | None = None) -> Array:
        """An action for each VIEW struct. `notes` has a row for each, and is written to; by default blank."""
        count, actions = len(views), np.empty(len(views), np.int64)
        logs = np.zeros((count, 0), np.int8) if logs is None else np.require(logs, np.int8, ["C", "W"])
        notes = np.zeros((count, self.struct["note_count"].item()), np.float32) if notes is None else notes
        _ask_with_past(self.struct, np.ascontiguousarray(views), logs, notes, actions)
        return actions


def make_remembering_policy(
    choose: RememberingChoice,
    parameters: Sequence[float] = (),
    notes: int = 0,
    styles: Sequence[CompiledPolicy] = (),
) -> RememberingPolicy:
    """The policy that calls the rule `choose` for each view, with so many notes and these styles."""
    if not 0 <= notes <= MAX_NOTES:
        raise ValueError(f"a policy may keep 0 to {MAX_NOTES} notes, not {notes}")
    if any(isinstance(style, RememberingPolicy) for style in styles):
        raise ValueError("a style must choose from the view alone, so it cannot switch or adapt itself")
    structs = np.zeros(len(styles), POLICY)
    for place, style in enumerate(styles):
        structs[place] = style.struct[0]
    policy = policy_struct(WITH_PAST, _compile_with_past(choose), parameters)
    policy["note_count"], policy["styles"], policy["style_count"] = notes, structs.ctypes.data, len(structs)
    return RememberingPolicy(policy, styles=(structs, *styles))


@shared_rule
def ask_style(style: Struct, view: SeatView, chance: float) -> int:
    """The move of one of a Mind's styles."""
    if style.kind == BY_VIEW:
        return call_address(style, (view.public, view.seat, view.hand, view.legal, chance))
    views, actions = stack_array(1, VIEW), stack_array(1, np.int64)
    copy = views[0]
    copy.public = view.public
    copy.seat, copy.hand, copy.legal, copy.chance = view.seat, view.hand, view.legal, chance
    ask_for_block(style, views, actions)
    return actions[0]


@functools.cache
def _compile_with_past(choose: RememberingChoice) -> Any:
    def entry(
        policy: Struct,
        public: Struct,
        seat: int,
        hand: int,
        legal: int,
        chance: float,
        notes_at: int,
        log_at: int,
        log_size: int,
    ) -> int:
        mind = Mind(
            array_at(notes_at, policy.note_count, np.float32),
            array_at(log_at, log_size, np.int8),
            array_at(policy.styles, policy.style_count, POLICY),
        )
        return choose(SeatView(public, seat, hand, legal), policy.parameters, chance, mind)

    return callback(entry, _WORD(*_SEEN, _WORD, _WORD, _WORD), source=choose)


@kernel
def _ask_with_past(policies: Array, views: Array, logs: Array, notes: Array, actions: Array) -> None:
    for row in range(len(views)):
        view, mind = views[row], (address_of(notes[row]), address_of(logs[row]), logs.shape[1])
        seen = view.public, view.seat, view.hand, view.legal, view.chance
        actions[row] = call_address(policies[0], seen + mind)

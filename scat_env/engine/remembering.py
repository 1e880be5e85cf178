"""Policies that see the past, keep notes of their own, and can hand a move on to other policies."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np

from ..arrays import Array
from .jit import callback, kernel, shared_rule
from .jit.intrinsics import call_address
from .jit.memory import address_of, array_at, stack_array
from .policies import BY_VIEW, POLICY, WITH_PAST, CompiledPolicy, ask_for_block, policy_struct
from .state import PUBLIC, VIEW, SeatView, Struct

MAX_NOTES = 1_024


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
        _ask(self.struct, np.ascontiguousarray(views), logs, notes, actions)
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
    policy = policy_struct(WITH_PAST, _compile(choose), parameters)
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
def _compile(choose: RememberingChoice) -> Any:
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

    word, structs = numba.int64, map(numba.from_dtype, (POLICY, PUBLIC))
    return callback(entry, word(*structs, word, word, word, numba.float64, word, word, word), source=choose)


@kernel
def _ask(policies: Array, views: Array, logs: Array, notes: Array, actions: Array) -> None:
    for row in range(len(views)):
        view, mind = views[row], (address_of(notes[row]), address_of(logs[row]), logs.shape[1])
        seen = view.public, view.seat, view.hand, view.legal, view.chance
        actions[row] = call_address(policies[0], seen + mind)

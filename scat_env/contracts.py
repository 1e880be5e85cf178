"""What an agent is. docs/agents.md is the manual.

An agent meets one or more of four protocols, and need not inherit from any. `abilities` is the one
place that reads an agent's class; all other code asks it.
"""

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from .arrays import Array
from .rules import Rules

__all__ = ["BatchedAgent", "CompiledAgent", "PlainAgent", "StatefulAgent"]

if TYPE_CHECKING:
    from collections.abc import Sequence

    from .engine.policies import CompiledPolicy
    from .runtime.view import View, ViewBatch

State = TypeVar("State")
# A key in the memo of the deep copy that a seat gets. That needs state of its own, but may share weights.
SEAT_COPY = -1


@runtime_checkable
class PlainAgent(Protocol):
    """Decides one move at a time. Each table and seat gets a deep copy, so it may keep state in itself."""

    def act(self, view: "View") -> int:
        """Return one of `view.legal_actions`."""


@runtime_checkable
class BatchedAgent(Protocol):
    """Keeps no state, and decides for many tables at once. It is neither copied nor reset."""

    def act_batch(self, views: "ViewBatch") -> Array:
        """Return a legal action for each of the `views`."""


@runtime_checkable
class StatefulAgent(Protocol[State]):
    """Decides for many tables at once, with a state that the tables keep for each table and seat."""

    def initial_state(self, rng: np.random.Generator) -> State:
        """Return the state of one seat at the start of an episode. `rng` follows from the table's seed."""

    def act_with_states(self, views: "ViewBatch", states: "list[State]") -> "tuple[Array, Sequence[State]]":
        """Return a legal action for each of the `views`, and the next `states` of their seats."""


@runtime_checkable
class CompiledAgent(BatchedAgent, Protocol):
    """Runs inside the engine's loop. It is written against `scat_env.surface`."""

    def compiled_policy(self) -> "CompiledPolicy | None":
        """Return the policy that plays as `act_batch` does, or None to be asked through `act_batch`."""


@runtime_checkable
class Resettable(Protocol):
    def reset(self, rng: np.random.Generator) -> None:
        """Called on each copy of a plain agent before an episode."""


@runtime_checkable
class ChecksRules(Protocol):
    def check_rules(self, rules: Rules) -> None:
        """Raise ValueError to refuse a game before it starts."""


@runtime_checkable
class Trained(Protocol):
    trained_rules: Rules  # what it is evaluated on, unless a game is named


@runtime_checkable
class GivesProbabilities(Protocol):
    def action_probabilities(self, view: "View") -> Array:
        """Return the chance of each of the 57 actions."""


@runtime_checkable
class GivesBatchProbabilities(Protocol):
    def action_probabilities_batch(self, views: "ViewBatch") -> Array:
        """Return a row of 57 chances for each view."""


@runtime_checkable
class Graded(Protocol):
    temperature: float  # 0 plays the likeliest move, and 1 samples as it was trained to


class Promise(enum.Flag):
    """What a class vouches for in its `promises`. A subclass may add state, so it must promise anew."""

    NOTHING = 0
    THREAD_SAFE = enum.auto()  # it may be asked on several threads at once
    PURE = enum.auto()  # its stated probabilities follow from the view alone, whatever the seat's number


class Method(enum.StrEnum):
    """The methods through which an agent's play can be learned. In one class, an earlier one is preferred."""

    BATCH_PROBABILITIES = "action_probabilities_batch"
    PROBABILITIES = "action_probabilities"
    COMPILED = "compiled_policy"
    BATCHED = "act_batch"
    STATEFUL = "act_with_states"
    PLAIN = "act"


_MOVING = (Method.BATCHED, Method.STATEFUL, Method.PLAIN)


@dataclass(frozen=True)
class Abilities:
    moves_by: Method  # BATCHED, STATEFUL or PLAIN: how Python asks for its moves
    compiled: bool  # whether `compiled_policy` speaks for it
    described_by: Method  # the best source of its action probabilities
    promises: Promise


def is_agent(candidate: Any) -> bool:
    """Whether this object or class has a method that chooses moves."""
    return any(callable(getattr(candidate, method, None)) for method in _MOVING)


def abilities(agent: Any) -> Abilities:
    """How to ask this agent. A subclass that overrides one method outdates the faster ones it inherits."""
    own, *inherited = (getattr(owner, "__dict__", {}) for owner in (agent, *type(agent).__mro__))
    newest_first = [method for members in (own, *inherited) for method in Method if method in members]
    newest_first.append(Method.PLAIN)  # for a wrapper that forwards its attributes

    def newest(*methods: Method) -> Method:
        return next(method for method in newest_first if method in methods)

    vouches = "promises" in inherited[0] and not any(method in own for method in Method)
    promised = agent.promises if vouches else None
    return Abilities(
        moves_by=newest(*_MOVING),
        compiled=newest(Method.COMPILED, *_MOVING) is Method.COMPILED,
        described_by=newest_first[0],
        promises=promised if isinstance(promised, Promise) else Promise.NOTHING,
    )


def all_promise(promise: Promise, *agents: Any) -> bool:
    """Whether each of the agents makes this promise."""
    return all(promise in abilities(agent).promises for agent in agents)

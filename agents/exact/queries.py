"""Asks an agent for its action probabilities, and refuses one whose probabilities cannot be known."""

import copy
import io
import pickle
import random
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from scat_env import NUM_ACTIONS, AgentError, Game, Population, Rules, View, ViewBatch, action_text
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES, parse_action
from scat_env.contracts import Method, Promise, Resettable, abilities, all_promise
from scat_env.runtime.seating import agent_name
from scat_env.runtime.steps import steps_told_to
from scat_env.surface import count_bits, kernel, nth_member, structs_of

from ..base import Agent, UnknownProbabilities

_TRIAL_HANDS = 64
_ROUNDING = 1e-5  # allows for probabilities in single precision
_STRAY = 1e-9  # what a mask that is not quite minus infinity leaves on illegal actions


class CheckedPolicy:
    """An agent's policy under these rules. Raises AgentError unless that follows from the view alone.

    An agent that does not promise to be pure is watched in trial hands, and asked everything twice.
    """

    refusal, advice = "has no exact best response", ". `scat exploit AGENT` trains an exploiter of any agent"

    def __init__(self, agent: Any, rules: Rules) -> None:
        self.name = agent_name(agent)
        able = abilities(agent)
        self.trusted = Promise.PURE in able.promises
        self._asked_twice = False
        self._method = able.described_by
        self._rng = np.random.default_rng(0)
        if able.moves_by is Method.STATEFUL:
            raise self._refused("it keeps state")
        if isinstance(agent, Population):
            raise self._refused(
                "it is a population; for single hands, a scat_agents.Mixture is the same rival"
            )
        # As at a table: an agent that decides in batches has no state, and any other gets a copy.
        self._may_keep_state = able.moves_by is Method.PLAIN
        self._state: bytes | None = None
        self._agent = self._guarded(copy.deepcopy, agent) if self._may_keep_state else agent
        if self._may_keep_state:
            with steps_told_to(None):  # they are no training, even if a learner asks
                self._guarded(self._watch_trial_hands, rules)

    def policy(self, views: ViewBatch) -> Array:
        """For each view, the probability of each legal action in turn."""
        answers = self._guarded(self._ask, views, False)
        policy = np.zeros((len(views), MAX_CHOICES))
        invalid = _pick_legal(structs_of(views), answers, policy)
        if invalid >= 0:
            raise self._invalid(views[invalid], answers[invalid])
        if not (self.trusted and self._asked_twice):  # even our networks might have dropout on
            self._require_repeatable(views, answers)
            self._asked_twice = True
        return policy

    def _ask(self, views: ViewBatch, backwards: bool) -> Array:
        views.chances[:] = self._rng.random(len(views))
        if self._method is Method.BATCH_PROBABILITIES:
            return _shaped(self._agent.action_probabilities_batch(views), (len(views), NUM_ACTIONS))
        answers = np.zeros((len(views), NUM_ACTIONS))
        if self._method in (Method.BATCHED, Method.COMPILED):
            actions = np.asarray(self._agent.act_batch(views))
            for extreme in (actions.min(), actions.max()):
                parse_action(extreme)
            answers[np.arange(len(views)), actions.reshape(len(views))] = 1
            return answers
        for row in range(len(views))[:: -1 if backwards else 1]:
            if self._method is Method.PLAIN:
                answers[row, parse_action(self._agent.act(views[row]))] = 1
            else:
                answers[row] = _shaped(self._agent.action_probabilities(views[row]), (NUM_ACTIONS,))
        return answers

    def _require_repeatable(self, views: ViewBatch, answers: Array) -> None:
        changed = (abs(self._guarded(self._ask, views, True) - answers) > _ROUNDING).any(axis=1)
        self._require_same_state()
        if changed.any():
            hint = "; if it plays at random, give its class action_probabilities(view)"
            stated = self._method in (Method.BATCH_PROBABILITIES, Method.PROBABILITIES)
            raise self._refused(
                f"it gave two answers at {views[int(changed.argmax())]}{'' if stated else hint}"
            )

    def _require_same_state(self) -> None:
        if self._state is not None and _state_of(self._agent) != self._state:
            raise self._refused("it keeps state: its attributes change as it plays")

    def _watch_trial_hands(self, rules: Rules) -> None:
        """State that only `act` or `reset` changes would not show in `action_probabilities` alone."""
        for seed in range(_TRIAL_HANDS):
            game = Game(rules, seed)
            if isinstance(self._agent, Resettable):
                self._agent.reset(np.random.default_rng(seed))
            while game.to_move is not None:
                view = game.view(game.to_move)
                stated = (
                    self._ask(ViewBatch.of([view]), False)[0] if self._method is not Method.PLAIN else None
                )
                action = parse_action(self._agent.act(view))
                if stated is not None and stated[action] == 0:
                    raise self._refused(
                        f"it chose to {action_text(action)} at {view}, but gives that no chance"
                    )
                self._require_same_state()
                game.step(self._rng.choice(view.legal_actions))
            if seed == 0:  # not before, as an agent may load what it needs on first use
                self._state = _state_of(self._agent)

    def _guarded(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except AgentError:
            raise
        except UnknownProbabilities as error:
            raise self._refused(str(error)) from error
        except Exception as error:
            raise AgentError(f"agent {self.name!r} failed when asked for its move: {error!r}") from error

    def _refused(self, reason: str) -> AgentError:
        return AgentError(
            f"agent {self.name!r} {self.refusal}, as its action probabilities do not follow "
            f"from its view alone: {reason}{self.advice}"
        )

    def _invalid(self, view: View, answer: Array) -> AgentError:
        given = {int(action): float(answer[action]) for action in np.flatnonzero(answer)[:6]}
        return AgentError(
            f"agent {self.name!r} plays {given} at {view}, which is no distribution over "
            f"the legal actions {view.legal_actions}"
        )


@kernel
def _pick_legal(views: Array, answers: Array, policy: Array) -> int:
    """Returns the first row that is no distribution over the legal actions, or -1."""
    for row in range(len(views)):
        legal, total, in_all = views[row].legal, 0.0, 0.0
        for slot in range(count_bits(legal)):
            policy[row, slot] = answers[row, nth_member(legal, slot)]
            total += policy[row, slot]
        for action in range(NUM_ACTIONS):
            in_all += abs(answers[row, action])
        if not (abs(total - 1) <= _ROUNDING and in_all - total <= _STRAY):
            return row
        for slot in range(count_bits(legal)):
            policy[row, slot] /= total
    return -1


def _shaped(probabilities: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(probabilities)
    if array.shape != shape:
        raise ValueError(f"action probabilities must be an array of shape {shape}, not {array.shape}")
    return np.require(array, float, ["C", "W"])


def _is_pure(value: Any) -> bool:
    return isinstance(value, Agent) and all_promise(Promise.PURE, value)


class _StatePickler(pickle.Pickler):
    """Leaves out code, random generators and our own agents: none of them remembers the game."""

    def persistent_id(self, value: Any) -> str | None:
        left_out = (
            type | FunctionType | ModuleType | random.Random | np.random.Generator | np.random.RandomState
        )
        return type(value).__name__ if isinstance(value, left_out) or _is_pure(value) else None


def _state_of(agent: Any) -> bytes | None:
    """Bytes that change when the agent's attributes do; they are only ever compared."""
    written = io.BytesIO()
    try:
        _StatePickler(written).dump(getattr(agent, "__dict__", agent))
    except Exception:  # such an agent is judged by its answers alone
        return None
    return written.getvalue()

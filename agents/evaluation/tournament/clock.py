"""A time limit on an agent's moves, so that one which never answers cannot hold up the others."""

import contextlib
import copy
import math
import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from scat_env import AgentError, Population, Rules, View, ViewBatch
from scat_env.contracts import Method, Resettable, abilities
from scat_env.runtime.seating import check_can_play, compiled_policy_of

T = TypeVar("T")

_VIEWS_PER_LIMIT = 100  # an agent that decides for many tables at once gets the limit for each so many
_GRACE_SECONDS = 60  # of CPU time, before a worker that no longer answers signals is ended


class _Overdue(BaseException):
    """No `except Exception` in an agent can swallow it."""


class Clock:
    """It counts ticks of SIGALRM, so it needs a Unix and the main thread. Elsewhere nothing is limited."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._tick_seconds = seconds, min(1.0, seconds / 4)
        self._asked, self._left = "", math.inf

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Within this, a `call` that takes too long raises AgentError, whose cause is a TimeoutError."""
        if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
            yield
            return
        usual = signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, self._tick_seconds, self._tick_seconds)
        self._put_off_kill(1)
        try:
            yield
        except _Overdue as overdue:
            error = AgentError(f"agent {self._asked!r} gave no answer within {self._seconds:g} seconds")
            error.agent = self._asked
            raise error from TimeoutError().with_traceback(overdue.__traceback__)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._put_off_kill(0)
            signal.signal(signal.SIGALRM, usual)

    def call(self, name: str, function: Callable[..., T], *arguments: object, views: int = 1) -> T:
        limits = -(-views // _VIEWS_PER_LIMIT)
        self._asked, self._left = name, limits * self._seconds
        if limits > 1:
            self._put_off_kill(limits)
        try:
            return function(*arguments)
        finally:
            left, self._left = self._left, math.inf
            if left < 0:  # even if the agent caught the interruption
                raise _Overdue

    def timed(self, agent: object, name: str) -> object:
        """The agent on this clock. One that is compiled into the engine's loop stays as it is."""
        if isinstance(agent, Population):
            population = copy.copy(agent)
            population.members = [self.timed(member, name) for member in agent.members]
            return population
        return agent if compiled_policy_of(agent) else _TIMED[abilities(agent).moves_by](agent, name, self)

    def _tick(self, *_: object) -> None:
        if not global_compiler_lock.is_locked():  # a first move may have to compile
            self._left -= self._tick_seconds
        if self._left < 0:
            raise _Overdue
        self._put_off_kill(1 if self._left == math.inf else max(1, self._left / self._seconds))

    def _put_off_kill(self, limits: float) -> None:
        """No Python handler runs in a loop of native code. SIGPROF then ends a worker, and only its job."""
        if multiprocessing.parent_process() and hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_PROF, limits and limits * self._seconds + _GRACE_SECONDS)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # every seat's copy of an agent is on the one clock


class _Timed:
    def __init__(self, agent: Any, name: str, clock: Clock) -> None:
        self.agent, self.name, self._clock = agent, name, clock

    def check_rules(self, rules: Rules) -> None:
        self._clock.call(self.name, check_can_play, self.agent, rules)


class _TimedPlain(_Timed):
    def reset(self, rng: np.random.Generator) -> None:
        if isinstance(self.agent, Resettable):
            self._clock.call(self.name, self.agent.reset, rng)

    def act(self, view: View) -> object:
        return self._clock.call(self.name, self.agent.act, view)


class _TimedBatched(_Timed):
    def act_batch(self, views: ViewBatch) -> object:
        return self._clock.call(self.name, self.agent.act_batch, views, views=len(views))


class _TimedStateful(_Timed):
    def initial_state(self, rng: np.random.Generator) -> object:
        return self._clock.call(self.name, self.agent.initial_state, rng)

    def act_with_states(self, views: ViewBatch, states: list[object]) -> object:
        return self._clock.call(self.name, self.agent.act_with_states, views, states, views=len(views))


_TIMED = {Method.PLAIN: _TimedPlain, Method.BATCHED: _TimedBatched, Method.STATEFUL: _TimedStateful}

"""Counts the decisions that a learner takes, and holds it to its budget."""

import contextlib
import math
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

from scat_env.runtime.steps import steps_told_to

_STEPS_PER_TICK = 256


class Interruption(BaseException):
    """Unwinds a learner's own loop. Like KeyboardInterrupt, it passes through `except Exception`."""


class Meter:
    """Shared by all the envs of a task."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.outside_steps = 0  # on envs and games that are not the task's
        self.used_states = self.used_branching = False
        self.limit = math.inf  # it may be passed by one batch
        self.widest_batch = 0
        self.overran = False
        self.tick: Callable[[], None] | None = None  # called now and then, before a step
        self._ticked_at = steps
        self._process = os.getpid()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def counting(self, decisions: int, batch: int) -> Iterator[None]:
        """Around a step of `batch` of the task's tables, at `decisions` of which a move is to be made."""
        if self._process != os.getpid():
            raise RuntimeError(
                "a task's envs count their steps only in the process that was given the task; "
                "use task.make_vec(n) in place of subprocesses"
            )
        self.widest_batch = max(self.widest_batch, batch)
        if self.overran or self.steps + decisions > self.limit + self.widest_batch:
            self.overran = True
            raise Interruption("the budget is spent")
        self._tick_if_due()
        with steps_told_to(None):  # nor does a rival's own search count
            yield
        with self._lock:  # only now, as a step that was refused takes no decision
            self.steps += decisions

    def counting_outside(self) -> steps_told_to:
        """Around a learner's own code: steps on any other env or Game are added to `outside_steps`."""
        return steps_told_to(self._add_outside)

    def _add_outside(self, steps: int) -> None:
        self.outside_steps += steps
        self._tick_if_due()

    def _tick_if_due(self) -> None:
        if self.tick and (total := self.steps + self.outside_steps) >= self._ticked_at + _STEPS_PER_TICK:
            self._ticked_at = total
            self.tick()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Meter":
        return self  # steps on a copy of an env count too

    def __getstate__(self) -> dict[str, Any]:
        """An agent that holds an env can be saved, but that env takes no more steps."""
        return {"steps": self.steps, "_process": None}

"""A user's `train(task, steps, seed, report)` as a learner."""

import contextlib
import copy
import inspect
import os
import reprlib
import traceback
from collections.abc import Callable
from typing import Any, ClassVar

from stable_baselines3.common.base_class import BaseAlgorithm

from scat_env.contracts import is_agent
from scat_env.observation import Layout, layout_for
from scat_env.runtime.steps import steps_told_to

from ..base import PolicyAgent
from ..registry import file_and_member, load
from ..utils.imports import beside
from .checks import checked_keywords
from .contract import AnyAgent, Learner, Misconduct
from .meter import Interruption
from .settings import LearnerConfig
from .task import Task

_PARAMETERS = ("task", "steps", "seed", "report")


class FunctionLearner(Learner):
    """One `advance` runs the whole function. Its agent is the last that it reported or returned."""

    function: ClassVar[Callable[..., object]]

    def __init__(self, task: Task, /, **keywords: Any) -> None:
        super().__init__(task)
        self._keywords = keywords
        self._agent: AnyAgent | None = None
        self._stopped = False
        task.meter.limit, task.meter.tick = task.budget, self._tick

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        keywords = checked_keywords(cls.function, len(_PARAMETERS), config)
        try:
            inspect.signature(cls.function).bind(*_PARAMETERS, **keywords)
        except TypeError as error:
            raise ValueError(f"{config.algorithm} must take ({', '.join(_PARAMETERS)}): {error}") from None
        return keywords

    def advance(self) -> None:
        task, function, returned = self.task, type(self).function, None
        source = file_and_member(task.config.algorithm)
        try:
            with beside(source[0]) if source else contextlib.nullcontext():
                returned = function(task, task.budget, task.config.seed, self._report, **self._keywords)
        except KeyboardInterrupt as error:
            self._keep_model_in_training(error)
            raise
        except (Interruption, Exception) as error:
            if not (task.meter.overran or self._stopped):  # else it has only made its own error of ours
                raise
            self._keep_model_in_training(error)
        if task.meter.overran:
            raise Misconduct(
                f"{task.config.algorithm} overran its budget of {task.budget:,} steps, and was stopped at "
                f"{task.steps_taken:,}; end the loop by task.steps_taken, and ask SB3's learn for whole "
                "rollouts of n_steps * n_envs"
            )
        if not self._stopped:
            self._agent, self.finished = self._as_agent(returned, "returned"), True

    def _keep_model_in_training(self, error: BaseException) -> None:
        """A function that is stopped inside an SB3 model's `learn` has had no chance to report it."""
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if isinstance(model := frame.f_locals.get("self"), BaseAlgorithm):
                with contextlib.suppress(ValueError):
                    self._agent = load(model)
                return

    def _report(self, agent: object) -> object:
        self._agent = self._as_agent(agent, "reported")
        point = self.task.host.report() if self.task.host else None
        self._tick()
        return point

    def _tick(self) -> None:
        if self.task.host and not self.task.host.tick():
            self._stopped = True
            raise Interruption("the run is stopping")

    def _as_agent(self, candidate: object, how: str) -> AnyAgent:
        complaint = f"{self.task.config.algorithm} {how} no agent, but {reprlib.repr(candidate)}"
        if not (isinstance(candidate, BaseAlgorithm | str | os.PathLike) or is_agent(candidate)):
            hint = "; scat_agents.PolicyAgent makes one of a function that gives logits"
            raise Misconduct(complaint + hint if callable(candidate) else complaint)
        try:
            with steps_told_to(None):
                agent = load(candidate)
        except ValueError as error:
            raise Misconduct(f"{complaint}: {error}") from error
        if isinstance(candidate, PolicyAgent) and (layout := self._layout_of(candidate)) != candidate.layout:
            agent = copy.copy(candidate)
            agent.layout = layout
        return agent

    def _layout_of(self, agent: PolicyAgent) -> Layout:
        """Where it has the default `memory` or `encoding`, it gets that of the envs that it learned from."""
        own, made = agent.layout, self.task.layouts or {self.task.config.network.layout}
        memory = self.task.memory if own.memory is True else own.memory
        return layout_for(
            memory, "sorted" if all(each.encoding == "sorted" for each in made) else own.encoding
        )

    def agent(self) -> AnyAgent | None:
        return self._agent

    def save(self) -> None:
        """Its state is in the function's own variables."""

    def restore(self, state: Any) -> None:
        raise ValueError("a function cannot be resumed")

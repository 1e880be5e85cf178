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
from scat_env.observation import STANDARD, layout_for

from ..logits import PolicyAgent
from ..registry import load
from ..specs import file_and_member
from ..utils.imports import beside
from .contract import Learner, Misconduct
from .keywords import checked_keywords
from .meter import Interruption
from .settings import LearnerConfig
from .task import Task

_PARAMETERS = ("task", "steps", "seed", "report")


class FunctionLearner(Learner):
    """One `advance` runs the whole function. Its agent is the last that it reported or returned."""

    function: ClassVar[Callable[..., Any]]
    resumable = False
    reports_itself = True

    def __init__(self, task: Task, **keywords: Any) -> None:
        super().__init__(task)
        self._keywords = keywords
        self._agent: Any = None
        self._stopped = False
        task.meter.limit, task.meter.tick = task.budget, self._stop_if_asked

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        keywords = checked_keywords(cls.function, len(_PARAMETERS), config.custom.arguments)
        try:
            inspect.signature(cls.function).bind(*_PARAMETERS, **keywords)
        except TypeError as error:
            raise ValueError(f"{config.algorithm} must take ({', '.join(_PARAMETERS)}): {error}") from None
        return keywords

    def advance(self) -> None:
        task, returned, advice = self.task, None, "end the loop by task.steps_taken"
        source = file_and_member(task.config.algorithm)
        try:
            with beside(source[0]) if source else contextlib.nullcontext():
                returned = type(self).function(
                    task, task.budget, task.config.seed, self._report, **self._keywords
                )
        except (Interruption, Exception) as error:
            if not (task.meter.overran or self._stopped):  # else it has only made its own error of ours
                raise
            if model := _model_in_training(error):  # whose `learn` gave the function no chance to report it
                advice = (
                    "SB3 rounds learn(steps) up to whole rollouts, so ask for a multiple of n_steps * n_envs"
                )
                with contextlib.suppress(ValueError):
                    self._agent = load(model)
        if task.meter.overran:
            raise Misconduct(
                f"overran its budget of {task.budget:,} steps, and was stopped at {task.steps_taken:,}; "
                f"{advice}"
            )
        if not self._stopped:
            self._agent, self.finished = self._as_agent(returned, "returned"), True

    def _report(self, agent: Any) -> None:
        self._agent = self._as_agent(agent, "reported")
        self.task.report()
        self._stop_if_asked()

    def _as_agent(self, candidate: Any, how: str) -> Any:
        agent, layout = _loaded(candidate, how), layout_for(self.task.memory)
        if isinstance(candidate, PolicyAgent) and agent.layout == STANDARD != layout:
            agent = copy.copy(agent)  # it has the default layout, but has learned from the task's
            agent.layout = layout
        return agent

    def _stop_if_asked(self) -> None:
        if self.task.host and not self.task.host.goes_on():
            self._stopped = True
            raise Interruption("the run is stopping")

    def agent(self) -> Any:
        return self._agent

    def save(self) -> None:
        """Its state is in the function's own variables."""

    def restore(self, state: Any) -> None:
        raise ValueError("a function cannot be resumed")


def _model_in_training(error: BaseException) -> BaseAlgorithm | None:
    """The SB3 model whose method the error came through, if any."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    return next((owner for owner in owners if isinstance(owner, BaseAlgorithm)), None)


def _loaded(candidate: Any, how: str) -> Any:
    if isinstance(candidate, BaseAlgorithm) or is_agent(candidate):
        return load(candidate)
    if isinstance(candidate, str | os.PathLike):
        try:
            return load(candidate)
        except ValueError as error:
            raise Misconduct(f"{how} no agent, but {reprlib.repr(candidate)}: {error}") from error
    hint = "; scat_agents.PolicyAgent makes one of a function that gives logits" * callable(candidate)
    raise Misconduct(f"{how} no agent, but {reprlib.repr(candidate)}{hint}")

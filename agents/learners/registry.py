"""From a config's `algorithm` to a learner."""

import inspect
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from scat_env.checks import unknown

from ..registry import import_source
from .contract import Learner
from .function import FunctionLearner
from .sb3 import learner_of
from .settings import BUILT_IN, LearnerConfig
from .task import Task


def learner_class(config: LearnerConfig, code: Callable[..., Any] | None = None) -> type[Learner]:
    """The learner of `config.algorithm`, or of the function or class `code` that stands for it.

    Raises ValueError if there is no such learner, or it cannot use the config.
    """
    name = config.algorithm
    found = _as_learner(_member(BUILT_IN.get(name, name)) if code is None else code, name)
    if config.extra_games and not found.plays_extra_games:
        raise ValueError(f'extra_games needs a learner that plays them, and "{name}" does not')
    found.arguments(config)
    return found


def make_learner(kind: type[Learner], task: Task) -> Learner:
    """The global generators are seeded first, as most learners draw their first weights from one."""
    seed = task.stream % 2**32
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    with task.meter.counting_outside():
        learner = kind(task, **kind.arguments(task.config))
    learner.task, task.rivals.learner = task, learner  # even if its constructor did not pass the task on
    return learner


def _member(spec: str) -> Any:
    source, _, name = spec.rpartition(":")
    try:
        members = vars(import_source(source))
    except ValueError as error:
        raise ValueError(f"algorithm: {error}") from error
    if name not in members:
        names = [name for name, member in members.items() if _can_learn(member)]
        problem = unknown("algorithm", name, names) if names else f"there is no {name!r}"
        raise ValueError(f"algorithm: {source}: {problem}")
    return members[name]


def _as_learner(member: Any, name: str) -> type[Learner]:
    if not _can_learn(member):
        raise ValueError(
            f"algorithm: {name} is not a class derived from BaseAlgorithm or Learner, and not a function"
        )
    if not isinstance(member, type):
        return type("Function", (FunctionLearner,), {"function": staticmethod(member)})
    if issubclass(member, BaseAlgorithm):
        return learner_of(member)
    assert issubclass(member, Learner)
    if missing := sorted(member.__abstractmethods__):
        raise ValueError(f"algorithm: {name} lacks the methods {', '.join(missing)}")
    return member


def _can_learn(member: object) -> bool:
    return issubclass(member, Learner | BaseAlgorithm) if inspect.isclass(member) else callable(member)

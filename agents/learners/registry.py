"""From a config's `algorithm` to a learner."""

import importlib
import inspect
import random
import sys
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from scat_env.checks import unknown

from ..registry import import_source
from ..utils.imports import PREFIX
from . import algorithms
from .contract import Learner
from .function import FunctionLearner
from .sb3.learner import learner_of
from .settings import BUILT_IN, LearnerConfig
from .task import Task


def learner_class(config: LearnerConfig) -> type[Learner]:
    """Raises ValueError if there is no such learner, or it cannot use the config."""
    if config.algorithm in BUILT_IN:
        found = importlib.import_module(f".{config.algorithm}", algorithms.__name__).LEARNER
    else:
        found = _users_learner(config.algorithm)
    if config.extra_games and not found.plays_extra_games:
        raise ValueError(f'extra_games needs a learner that plays them, and "{config.algorithm}" does not')
    found.arguments(config)
    return found


def make_learner(kind: type[Learner], task: Task) -> Learner:
    """The global generators are seeded first, as most learners draw their first weights from one."""
    seed = task.stream % 2**32
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    learner = kind(task, **kind.arguments(task.config))
    learner.task, task.rivals.learner = task, learner  # even if its constructor did not pass the task on
    return learner


def _users_learner(spec: str) -> type[Learner]:
    source, _, name = spec.rpartition(":")
    try:
        members = vars(import_source(source))
    except ValueError as error:
        raise ValueError(f"algorithm: {error}") from error
    if name not in members:
        names = [name for name, member in members.items() if _can_learn(member)]
        problem = unknown("algorithm", name, names) if names else f"there is no {name!r}"
        raise ValueError(f"algorithm: {source}: {problem}")
    member = members[name]
    if not _can_learn(member):
        raise ValueError(
            f"algorithm: {spec} is not a class derived from BaseAlgorithm or Learner, and not a function"
        )
    if not isinstance(member, type):
        return type(name, (FunctionLearner,), {"function": staticmethod(member)})
    if issubclass(member, Learner):
        if missing := sorted(member.__abstractmethods__):
            raise ValueError(f"algorithm: {spec} lacks the methods {', '.join(missing)}")
        return member
    if member.__module__.startswith(PREFIX):  # a saved model must outlive the file
        cloudpickle.register_pickle_by_value(sys.modules[member.__module__])
    assert issubclass(member, BaseAlgorithm)
    return learner_of(member)


def _can_learn(member: Any) -> bool:
    return issubclass(member, Learner | BaseAlgorithm) if inspect.isclass(member) else callable(member)

"""Refuses, by name, settings that cannot work: unknown arguments, a missing device, too little memory."""

import inspect
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from scat_env.checks import unknown
from scat_env.runtime.buffers import require_memory

from .settings import SELF, LearnerConfig

if TYPE_CHECKING:
    import torch


def parameters_of(target: Any, positional: int) -> dict[str, inspect.Parameter]:
    """The keywords after the first `positional` arguments, by their lower case, as a config has them.

    For a class they include those that it passes on to its bases as `**kwargs`.
    """
    functions, skipped = [target], positional
    if inspect.isclass(target):
        functions = [vars(owner)["__init__"] for owner in target.__mro__[:-1] if "__init__" in vars(owner)]
        skipped += 1  # self
    found: dict[str, inspect.Parameter] = {}
    for function in functions:
        parameters = list(inspect.signature(function).parameters.values())
        for place, each in enumerate(parameters):
            if each.kind is each.KEYWORD_ONLY or (
                each.kind is each.POSITIONAL_OR_KEYWORD and place >= skipped
            ):
                found.setdefault(each.name.lower(), each)
        if all(each.kind is not each.VAR_KEYWORD for each in parameters):
            break
    return found


def checked_keywords(target: Any, positional: int, config: LearnerConfig) -> dict[str, Any]:
    """`custom.arguments` as keywords for `target`, each checked against its annotation. Raises ValueError."""
    valid, keywords = parameters_of(target, positional), {}
    takes_any = inspect.isfunction(target) and inspect.getfullargspec(target).varkw is not None
    for name, value in config.custom.arguments.items():
        if name in valid:
            keywords[valid[name].name] = _as_annotated(valid[name], value)
        elif takes_any:
            keywords[name] = value
        else:
            names = [*valid, *type(config).model_fields]  # a mistyped key of the config lands here too
            raise ValueError(f"{config.algorithm}: {unknown('setting', name, names)}")
    return keywords


def _as_annotated(parameter: inspect.Parameter, value: Any) -> Any:
    if parameter.annotation is parameter.empty or isinstance(parameter.annotation, str):
        # A word such as `auto` may be meant; `8;lr=0.1` or `0,5` is not.
        if isinstance(parameter.default, int | float) and isinstance(value, str) and not value[:1].isalpha():
            raise ValueError(f"custom.arguments.{parameter.name}: {value!r} is not a number")
        return value
    try:
        return TypeAdapter(parameter.annotation).validate_python(value)
    except PydanticUserError:  # a type that it cannot check
        return value
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise ValueError(f"custom.arguments.{parameter.name}: {problem}, not {value!r}") from None


def require_plain_self_play(config: LearnerConfig) -> None:
    """For a learner with its own loop over every seat: refuses the parts of a config that it would ignore."""
    name = config.algorithm
    if list(config.opponents) != [SELF]:
        raise ValueError(f'{name} learns from self-play alone; set opponents = "{SELF}"')
    if config.section:
        raise ValueError(f"{name} does not use [{config.section}]; its settings are under [custom.arguments]")
    if config.custom.policy:
        raise ValueError(f"{name} takes its networks from [network], and no custom.policy")


def require_mlp(config: LearnerConfig) -> None:
    """For a learner that builds further networks of the shape of `[network]`."""
    if config.network.kind != "mlp" or config.custom.policy:
        raise ValueError(f'{config.algorithm} needs network.kind = "mlp", and no custom.policy')


def device_named(name: str) -> "torch.device":
    """`auto` is a GPU if there is one. Raises ValueError for a device that this machine cannot use."""
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise ValueError(
            f"unknown device {name!r}; give cpu, auto, or one of torch's, such as cuda:0"
        ) from None
    try:
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # each backend has its own way to say so
        reason = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise ValueError(f"device {name!r} is not available ({reason}); use cpu or auto") from None
    return device


def require_room(bytes_each: int, factors: Mapping[str, tuple[int, int]]) -> None:
    """`factors` has, by config key, each value that multiplies the memory needed, and its usual value."""
    try:
        require_memory(1, bytes_each * math.prod(value for value, _ in factors.values()))
    except ValueError as error:
        key = max(factors, key=lambda key: factors[key][0] / factors[key][1])
        _, needed, available = str(error).partition("would need")
        raise ValueError(f"{key}={factors[key][0]:,} {needed}{available}") from None

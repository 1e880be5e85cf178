"""Where every agent is loaded.

A spec is a name, a path or `file.py:member`, and after a colon any `key=value` settings. `load` sends it to
`BY_NAME`, `_from_file` or `_from_object`.
"""

import ast
import contextlib
import copy
import functools
import importlib
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from scat_env import Population
from scat_env.checks import unknown
from scat_env.contracts import is_agent
from scat_env.runtime.seating import AGENT_FAULTS, agent_name

from . import scripted
from .base import Tempered
from .utils.imports import beside, collecting_sources, import_file, note_source, note_sources_at
from .zoo import load_named, populations

Settings = dict[str, Any]
_POPULATION = "population"
_FIRST_SETTING = re.compile(r":(?=\s*\w[\w.]*\s*=)")
_NEXT_SETTING = re.compile(r",(?=\s*\w[\w.]*\s*=)")
_CLOSERS = {"'": "'", '"': '"', "(": ")", "[": "]", "{": "}"}
_FLAGS = {"true": True, "false": False}


def _nash(file: str | None = None) -> Any:
    from .exact import NashAgent

    agent = NashAgent(file)
    if file is not None:
        note_source(str(file))
    return agent


# What makes each named agent. Text is `module:name`, imported only when that agent is asked for.
BY_NAME: dict[str, Callable[..., Any] | str] = {
    **scripted.BY_NAME,
    "champion": lambda: load_named("champion"),
    "master": lambda: load_named("master"),
    "bluffer": lambda: load_named("bluffer"),
    "grandmaster": lambda: load_named("grandmaster"),
    "adaptive": "scat_agents.zoo.adaptive:AdaptiveAgent",
    "search": "scat_agents.search:SearchAgent",
    "nash": _nash,
}


def load(spec: Any, /, **settings: Any) -> Any:
    """Make an agent from its name, its file or its code.

    Args:
        spec: A name such as `"expert"`, a run folder, a model file, `"my_bot.py:MyBot"`, a class, an SB3
            model or an agent. Settings may follow a colon, as in `"runs/mine:temperature=1"`.
        **settings: The same settings as keywords, which take precedence. An SB3 model takes
            `vecnormalize` (a file of statistics, or False), `frames` and `masked`. Statistics are also looked
            for where SB3's `CheckpointCallback` and RL Zoo write them.

    Returns:
        The agent. One that was passed in is returned as it is, or as a copy if its temperature is set.
            A `Population`, or a dict of agents and their weights, gives a population.

    Raises:
        ValueError: If no agent can be made.
    """
    if isinstance(spec, Population | Mapping):
        return _built(
            lambda: spec if isinstance(spec, Population) else Population(spec), "a population", settings
        )
    if isinstance(spec, os.PathLike) and Path(spec).exists():  # even one that is called as an agent is
        return _named(_from_path(os.fspath(spec), settings), "", settings)
    if isinstance(spec, str | os.PathLike):
        return _from_text(os.fspath(spec), settings)
    if isinstance(spec, type) or is_agent(spec) or _is_sb3_model(spec):
        return _from_object(spec, repr(spec), "", settings)
    hint = "; scat_agents.PolicyAgent makes one of a function that gives logits" if callable(spec) else ""
    raise ValueError(f"{spec!r} is not an agent: it has no act(view) method{hint}")


def load_with_sources(spec: Any, /, **settings: Any) -> tuple[Any, list[Path]]:
    """What `load` gives, and the absolute path of each file that was read to make it, packaged ones apart.

    A file that a user's code opens by itself is known only if a setting names it.
    """
    with collecting_sources() as files:
        return load(spec, **settings), files


def _from_text(spec: str, keywords: Settings) -> Any:
    name, _, written = spec.strip().partition(":")
    if name.lower() == _POPULATION and (written or not existing_path(spec)):
        which, _, written = written.partition(":")
        make = functools.partial(populations.shipped, which)
        return _named(
            _built(make, f"{_POPULATION}:{which}", parse_settings(written) | keywords), written, keywords
        )
    if build := BY_NAME.get(name.lower()):
        named = pkgutil.resolve_name(build) if isinstance(build, str) else build
        return _named(_built(named, name.lower(), parse_settings(written) | keywords), written, keywords)
    target, written = split_settings(spec)
    if source := file_and_member(target):
        member = _member_of(*source)
        with beside(source[0]):  # its constructor may import too
            return _from_object(member, target, written, keywords, shared=True)
    return _named(_from_path(target, parse_settings(written) | keywords), written, keywords)


def _from_path(text: str, settings: Settings) -> Any:
    found = existing_path(text)
    path = found or Path(text)
    if path.suffix.lower() == ".py":
        raise ValueError(f"name the agent's class too, as in {text}:MyBot")
    if found:
        return _built(functools.partial(_from_file, found), text, settings)
    if path.suffix or len(path.parts) > 1:
        raise ValueError(f"there is no run folder or model file at {text}")
    raise ValueError(unknown("agent", text, BY_NAME))


def _from_file(
    path: Path, /, vecnormalize: Any = None, frames: int | None = None, masked: bool | None = None
) -> Any:
    """The agent in a run folder, a weights file or a zip. Only an SB3 zip takes the settings."""
    from .networks.agent import agent_from_weights, policy_in
    from .networks.files import ModelFile, newest_model
    from .networks.weights import read_weights
    from .utils.pickles import holds_pickled_agent, pickled_agent

    is_weights, as_saved = (
        path.suffix.lower() == ".safetensors",
        (vecnormalize, frames, masked) == (None,) * 3,
    )
    file = None if is_weights else newest_model(path) if path.is_dir() else ModelFile.read(path)
    note_source(file.name if file else path)
    if not as_saved and (file is None or holds_pickled_agent(file.archive)):
        raise ValueError(
            f"{path} records its own inputs, so it takes none of vecnormalize, frames and masked"
        )
    agent: Any
    if file is None:
        agent = agent_from_weights(read_weights(path), str(path))
    elif holds_pickled_agent(file.archive):
        agent = pickled_agent(file.archive, file.name)
    elif as_saved and (weights := file.weights_beside()):
        agent = agent_from_weights(weights, str(path), functools.partial(policy_in, file.content, file.name))
    else:
        from .networks.models import agent_for_file  # loads torch

        agent = agent_for_file(file, vecnormalize, frames, masked)
    with contextlib.suppress(AttributeError):  # its name may be read-only
        agent.name = str(path)
    return agent


def _from_object(source: Any, label: str, written: str, keywords: Settings, shared: bool = False) -> Any:
    """From a class, a function that makes an agent, an SB3 model or an agent, which may be `shared`."""
    settings = parse_settings(written) | keywords
    if _is_sb3_model(source):
        from .networks.models import agent_for_model

        make = functools.partial(agent_for_model, source)
        return _named(_built(make, type(source).__name__, settings), written, keywords)
    if isinstance(source, Population | Mapping):
        return load(source, **settings)
    if is_agent(source) and not isinstance(source, type):
        # A copy, since whoever loads it may rename it.
        agent = _built(lambda: copy.copy(source) if shared else source, label, settings)
        return _named(agent, written, keywords)
    if not (is_agent(source) or inspect.isroutine(source) or isinstance(source, functools.partial)):
        raise ValueError(f"{label} is not an agent: it has no act(view) method")
    agent = _built(source, label, settings, call=_call_users_code)
    if "name" in getattr(agent, "__dict__", {}) and "temperature" not in settings:
        return agent  # it has named itself
    return _named(agent, written, keywords)


def _call_users_code(make: Callable[..., Any], label: str, settings: Settings) -> Any:
    try:
        made = make(**settings)
    except AGENT_FAULTS as error:
        raise ValueError(f"{label} could not be made: {type(error).__name__}: {error}") from error
    _note_files_named_by(settings)
    if _is_sb3_model(made) or isinstance(made, Population):
        return load(made)
    if isinstance(made, type) or not is_agent(made):
        raise ValueError(f"{label} returned {made!r}, which is not an agent: it has no act(view) method")
    return made if isinstance(make, type) else copy.copy(made)  # a function may return one agent twice


def _note_files_named_by(settings: Settings) -> None:
    for value in settings.values():
        for each in value if isinstance(value, list | tuple) else [value]:
            path = existing_path(os.fspath(each)) if isinstance(each, str | os.PathLike) else None
            if path:
                note_sources_at(path)


def _call(make: Callable[..., Any], label: str, settings: Settings) -> Any:
    return make(**settings)


def _built(make: Callable[..., Any], label: str, settings: Settings, call: Callable[..., Any] = _call) -> Any:
    """`make` gets the settings that it takes. A `temperature` that it does not take is set on its agent."""
    valid = _keywords_of(make) if settings else None
    taken = {key: value for key, value in settings.items() if valid is None or key in valid}
    left = [key for key in settings if key not in taken]
    # An unknown setting may be in place of one that is needed, and is then the better thing to report.
    try:
        agent = call(make, label, taken)
    except ValueError:
        if set(left) <= {"temperature"}:
            raise
        agent = None
    tempered = ["temperature"] if isinstance(agent, Tempered) else []
    if refused := [
        key for key in left if key not in tempered and (agent is not None or key != "temperature")
    ]:
        names = [*dict.fromkeys([*(valid or ()), *tempered])]
        raise ValueError(
            unknown(f"{label} setting", refused[0], names) if names else f"{label} has no settings"
        )
    if left:
        agent = copy.copy(agent)
        agent.temperature = settings["temperature"]
    return agent


def _keywords_of(make: Callable[..., Any]) -> list[str] | None:
    """None if it takes any."""
    parameters = inspect.signature(make).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]


def _named(agent: Any, written: str, keywords: Settings) -> Any:
    """Adds the settings to the agent's name, so that a figure says what was measured."""
    if keywords:
        shown = (parse_settings(written) | keywords).items()
        written = ",".join(f"{key}={_shown(value)}" for key, value in shown)
    if written:
        with contextlib.suppress(AttributeError):  # its name may be read-only
            agent.name = f"{agent_name(agent)}:{written}"
    return agent


def _shown(value: Any) -> str:
    plain = isinstance(value, str | os.PathLike | int | float | list | tuple | None)
    return str(value) if plain else agent_name(value)


def _is_sb3_model(candidate: Any) -> bool:
    sb3 = sys.modules.get("stable_baselines3.common.base_class")  # whoever has a model has imported it
    return sb3 is not None and isinstance(candidate, sb3.BaseAlgorithm)


def _member_of(path: Path, member: str) -> Any:
    members = vars(_import_file(path))
    if member in members:
        return members[member]
    agents = [name for name, value in members.items() if is_agent(value)]
    if not agents:
        raise ValueError(f"{path} has no {member!r}, and no class with an act(view) method")
    raise ValueError(f"{path}: {unknown('class', member, agents)}")


def import_source(source: str) -> ModuleType:
    """The module of a `file.py`, or of a dotted name. Raises ValueError if it cannot be imported."""
    return (
        _import_file(Path(source).expanduser()) if source.lower().endswith(".py") else _import_module(source)
    )


def import_subclass(spec: str, base: type) -> Any:
    """The class named by `module:Class` or `file.py:Class`."""
    source, _, member = spec.rpartition(":")
    module = import_source(source)
    classes = {
        name: value
        for name, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, base)
    }
    if member in classes:
        return classes[member]
    if hasattr(module, member) or not classes:
        raise ValueError(f"{spec} is not a class derived from {base.__name__}")
    raise ValueError(f"{source}: {unknown('class', member, classes)}")


def _import_module(name: str) -> ModuleType:
    folder = os.getcwd()
    sys.path.append(folder)  # the installed command does not look there, and users expect it to
    try:
        return importlib.import_module(name)
    except AGENT_FAULTS as error:
        raise ValueError(f"{name} could not be imported: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    try:
        return import_file(path)
    except AGENT_FAULTS as error:
        raise ValueError(f"{path} could not be imported: {type(error).__name__}: {error}") from error


def existing_path(text: str) -> Path | None:
    """The file or folder that the text names. SB3's `save` adds `.zip`, so that may be left out."""
    path = os.path.expanduser(text)
    if text and os.path.exists(path):
        return Path(path)
    return Path(f"{path}.zip") if os.path.isfile(f"{path}.zip") else None


def file_and_member(text: str) -> tuple[Path, str] | None:
    """The parts of `file.py:member`; None for any other text."""
    file, _, member = text.rpartition(":")
    return (Path(os.path.expanduser(file)), member) if file.lower().endswith(".py") else None


def split_settings(spec: str) -> tuple[str, str]:
    """What a spec names, and the text of its settings.

    A path may itself hold `:key=`, so the longest start of the spec that is on disk wins.
    """
    cuts = [*(colon.start() for colon in _FIRST_SETTING.finditer(spec)), len(spec)]
    cut = next((cut for cut in reversed(cuts) if _is_on_disk(spec[:cut])), cuts[0])
    return spec[:cut], spec[cut + 1 :]


def _is_on_disk(text: str) -> bool:
    source = file_and_member(text)
    if source and source[1].isidentifier() and os.path.isfile(source[0]):
        return True
    return existing_path(text) is not None


def parse_settings(text: str) -> dict[str, Any]:
    """`a=1,b=x` as keywords. A value runs to the next `,key=` that is outside its quotes or brackets."""
    settings: dict[str, Any] = {}
    pieces = _NEXT_SETTING.split(text) if text else []
    while pieces:
        key, _, value = (part.strip() for part in pieces.pop(0).partition("="))
        closer = _CLOSERS.get(value[:1], "")
        if any(piece.rstrip().endswith(closer) for piece in pieces):
            while not value.endswith(closer):
                value = f"{value},{pieces.pop(0).rstrip()}"
        settings[key] = _value_of(value)
    return settings


def _value_of(text: str) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]  # with no escapes, as a Windows path has backslashes
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return _FLAGS.get(text.lower(), text)

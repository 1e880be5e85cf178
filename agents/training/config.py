"""What a run is asked to do, and where that comes from: a TOML file, a name with settings, or a function.

docs/training.md explains the keys.
"""

import contextlib
import copy
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import tomli_w
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from scat_env import Rules
from scat_env.checks import unknown

from ..evaluation.results import MAX_GAMES
from ..learners.settings import (
    DISCOUNTED,
    HYPERPARAMETERS,
    SECTIONS,
    Count,
    LearnerConfig,
    Positive,
    Section,
    as_list,
)
from ..registry import parse_settings, split_settings
from ..utils.files import require_format

CONFIG_FORMAT = 1
_PACKAGED = Path(str(resources.files("scat_agents.configs")))
_STEPS_WITHOUT_A_FILE = 1_000_000

Settings = dict[str, Any]  # a config as TOML gives it, or changes to one by dotted key
Games = Annotated[Count, Field(le=MAX_GAMES)]
Names = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]


class EvaluationConfig(Section):
    against: Names = Field(default=["greedy", "expert"])
    every: Count = 500_000
    games: Games = 4_000
    final_against: Names = Field(default=["random", "greedy", "expert"])
    final_games: Games = 100_000
    exploitability: bool | None = None  # None: for a function's reports, where that is quick


class _Versioned(Section):
    """A class of its own, so that `format` comes first in a file."""

    format: int = CONFIG_FORMAT


class Config(LearnerConfig, _Versioned):
    """A learner's settings and the run's own, with every default filled in."""

    checkpoint_seconds: Positive = 20
    evaluation: EvaluationConfig = EvaluationConfig()

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_formats(cls, given: Any) -> Any:
        require_format("the config", given.get("format", CONFIG_FORMAT), CONFIG_FORMAT)
        return given

    @model_validator(mode="after")
    def _evaluate_fewer_series(self) -> "Config":
        """Unless they are set, the evaluations of a series have as many hands as those of single hands."""
        if hands := self.all_rules[0].hands:
            vars(self)["evaluation"] = own = self.evaluation.model_copy()
            own.fill_in(games=-(-own.games // hands), final_games=-(-own.final_games // hands))
        return self


@dataclass(frozen=True)
class Source:
    """An algorithm as people name it: a config, `file.py:member`, or a function or class in Python."""

    name: str  # the config's file name, or the member's own
    target: str  # the spec without its settings
    settings: Settings = field(default_factory=dict)  # those after the name
    file: Path | None = None  # the config, if one was named
    code: Callable[..., Any] | None = None

    @classmethod
    def of(cls, spec: str | os.PathLike[str] | Callable[..., Any]) -> "Source":
        """From a spec such as `ppo:ppo.n_steps=8` or `mine.py:train:lr=0.001`. Raises ValueError."""
        if callable(spec):
            named = getattr(spec, "func", spec)  # of a `functools.partial`
            name = re.sub(r"\W", "", getattr(named, "__name__", type(named).__name__))
            return cls(name, f"{named.__module__}:{name}", code=spec)
        if not isinstance(spec, str | os.PathLike):
            raise ValueError(f"an algorithm is a config's name or file, a function or a class, not {spec!r}")
        target, written = split_settings(os.fspath(spec).strip())
        module, _, member = target.rpartition(":")
        settings = _tables_read(parse_settings(written))
        if target.lower().endswith(".py"):
            raise ValueError(f"name the function or the class too, as in {target}:train")
        if ":" in os.path.splitdrive(target)[1] and not os.path.isfile(target):
            if member.isidentifier() and (":" not in module or module.lower().endswith(".py")):
                return cls(member, target, settings)
            raise ValueError(f"cannot read {target}: write it as ppo:n_steps=8 or mine.py:train:a=1,b=2")
        file = find_config(target)
        return cls(file.stem, target, settings, file)

    def __str__(self) -> str:
        return str(self.file or self.target)

    @property
    def member(self) -> str | None:
        """The config's `algorithm`, if a function or a class was named in place of a config."""
        return None if self.file else self.target

    @property
    def label(self) -> str:
        """The name with its settings, which tells two variants apart."""
        written = ",".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.name}:{written}" if written else self.name

    @property
    def packaged(self) -> bool:
        return self.file is not None and self.file.parent == _PACKAGED

    def written(self) -> Settings:
        """What its file or its name says, without the settings after the name."""
        return read_settings(self.file) if self.file else {"algorithm": self.target}

    def key(self, name: str) -> str:
        """The dotted key of the config that a setting of this name changes."""
        return _full_key(name, self.written())

    def read(self, overrides: Mapping[str, Any] | None = None) -> Config:
        """The config of a new run. `overrides` win over the settings after the name. Raises ValueError."""
        usual = {} if self.file else {"steps": _STEPS_WITHOUT_A_FILE}
        return config_of(usual | self.written(), self, self.settings, overrides or {})


def find_config(name: str) -> Path:
    """A config file by its path, or a packaged one by its name."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    packaged = {file.stem: file for file in sorted(_PACKAGED.glob("*.toml"))}
    if str(path.parent) not in (".", "configs") or path.suffix.lower() not in ("", ".toml"):
        raise ValueError(f"there is no config file {name}")
    if path.stem.lower() not in packaged:
        raise ValueError(unknown("config", path.stem, packaged))
    return packaged[path.stem.lower()]


def read_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """`overrides` maps keys, such as `ppo.n_steps`, to values that replace the file's. Raises ValueError."""
    return config_of(read_settings(path), path, overrides or {})


def stored_config(settings: Settings) -> Config:
    """The config of a run that was started with these settings, by this release or an earlier one."""
    if settings.get("algorithm") in DISCOUNTED:
        settings = copy.deepcopy(settings)
        settings.setdefault("custom", {}).setdefault("arguments", {}).setdefault("gamma", 1.0)
    return config_of(settings, "the stored config")


def config_of(settings: Settings, origin: object, *changes: Mapping[str, Any]) -> Config:
    """`settings` with each of the `changes` made in turn. A ValueError names `origin` and the key."""
    settings = {"game": {}} | copy.deepcopy(settings)
    items = [(key.lower(), value) for each in changes for key, value in each.items()]
    try:
        for key, value in sorted(items, key=lambda item: item[0] != "algorithm"):  # it decides on the others
            _set(settings, _full_key(key, settings), value)
        return Config.model_validate(settings)
    except ValidationError as error:
        raise ValueError(f"{origin}: {_first_problem(error)}") from None
    except ValueError as error:
        raise ValueError(f"{origin}: {error}") from None


def as_changes(settings: Mapping[str, Any]) -> Settings:
    """What Python callers naturally pass, as a config file would hold it, and by dotted key."""
    return by_dotted_key(_plain(settings))


def _plain(value: Any) -> Any:
    if isinstance(value, Rules):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _tables_read(settings: Settings) -> Settings:
    """Settings after a name are Python's literals. A table or a list may be written as in TOML too."""
    for key, value in settings.items():
        if isinstance(value, str) and value.startswith(("{", "[")):
            with contextlib.suppress(tomllib.TOMLDecodeError, RecursionError):
                settings[key] = tomllib.loads(f"value = {value}")["value"]
    return by_dotted_key(settings)


def by_dotted_key(settings: Settings, prefix: str = "") -> Settings:
    """Each key of each section by itself, so that setting it keeps the section's other keys."""
    dotted: Settings = {}
    for key, value in settings.items():
        known = Config.model_fields.get(name := prefix + key)
        if isinstance(value, dict) and (
            name == "custom.arguments" or (known and isinstance(known.default, Section))
        ):
            dotted |= by_dotted_key(value, f"{name}.")
        else:
            dotted[name] = value
    return dotted


def config_text(config: Config) -> str:
    """The config as a TOML file."""
    try:
        return tomli_w.dumps(config.model_dump(exclude_none=True))
    except TypeError as error:
        raise ValueError(
            f"a setting must be a number, a flag, text, or a list or table of those ({error}); "
            "in Python, functools.partial can give a function any other argument"
        ) from None


def read_settings(path: Path) -> Settings:
    """A TOML file as people save it, with its keys in lower case. Raises ValueError."""
    try:
        settings = _with_lower_case_keys(tomllib.loads(text := path.read_text("utf-8-sig")))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}{_hint(text, error)}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise ValueError(f"{path}: the settings are nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not settings:  # more likely a failed copy than a wish for every default
        raise ValueError(f"{path}: the file has no settings")
    return settings


def _hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    at_line = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(at_line[1]) - 1 if at_line else -1]
    if "\\" in line:
        return "; a backslash in double quotes starts an escape, so write a path in single quotes"
    pasted = re.search("[\xa0\u200b\u2018\u2019\u201c\u201d]", line)  # as pasted from a web page
    return f"; that line holds a {unicodedata.name(pasted[0]).lower()}" if pasted else ""


def _with_lower_case_keys(settings: Any) -> Any:
    if isinstance(settings, list):
        return [_with_lower_case_keys(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    lowered = {}
    for key, value in settings.items():
        if key.lower() in lowered:
            raise ValueError(f"the key {key.lower()!r} is given twice")
        # The keys under `opponents` may be paths.
        lowered[key.lower()] = value if key.lower() == "opponents" else _with_lower_case_keys(value)
    return lowered


def _full_key(key: str, settings: Settings) -> str:
    """A bare key that is not the config's own is in the algorithm's section, or else its argument."""
    key, algorithm = key.lower(), str(settings.get("algorithm", LearnerConfig().algorithm)).strip().lower()
    if "." in key or key in Config.model_fields:
        return key
    sections = SECTIONS.get(algorithm) or [name for name in HYPERPARAMETERS if name in settings]
    own = list(HYPERPARAMETERS[sections[0]].model_fields) if sections else []
    if key in own:
        return f"{sections[0]}.{key}"
    if algorithm in SECTIONS:
        raise ValueError(unknown("key", key, [*Config.model_fields, *own]))
    return f"custom.arguments.{key}"


def _set(settings: Settings, dotted: str, value: Any) -> None:
    *sections, key = dotted.split(".")
    for section in sections:
        settings = settings.setdefault(section, {})
        if not isinstance(settings, dict):
            raise ValueError(f"cannot set {dotted}: {section} is not a section")
    settings[key] = copy.deepcopy(value) if isinstance(value, dict) else value


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        what = str(problem["ctx"]["error"])
    elif problem["type"] == "model_type":
        what = f"must be a section, not {problem['input']!r}"
    else:
        what = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, not {problem['input']!r}"
    return f"{where}: {what}" if where else what

"""Configs as TOML: read as people save them, changed from the command line, and written back."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from scat_env.checks import unknown

from .config import Config

_PACKAGED = Path(str(resources.files("scat_agents.configs")))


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
    """`overrides` maps dotted keys, such as `ppo.n_steps`, to values that replace the file's."""
    try:
        settings = _with_lower_case_keys(tomllib.loads(text := path.read_text("utf-8-sig")))
        if not settings:  # more likely a failed copy than a wish for every default
            raise ValueError("the file has no settings")
        for dotted, value in (overrides or {}).items():
            _override(settings, dotted, value)
        return Config.model_validate({"game": {}, **settings})
    except ValidationError as error:
        raise ValueError(f"{path}: {_first_problem(error)}") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}{_hint(text, error)}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise ValueError(f"{path}: the settings are nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def config_text(config: Config) -> str:
    return tomli_w.dumps(config.model_dump(exclude_none=True))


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


def _override(settings: dict[str, Any], dotted: str, value: Any) -> None:
    *sections, key = dotted.lower().split(".")
    for section in sections:
        settings = settings.setdefault(section, {})
        if not isinstance(settings, dict):
            raise ValueError(f"cannot set {dotted}: {section} is not a section")
    settings[key] = value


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

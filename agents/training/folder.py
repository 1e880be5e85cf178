"""A run's folder: choosing it, claiming it, and describing the run in it."""

import contextlib
import itertools
import json
import os
import platform
import re
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from ..utils.files import LOCK_FILE, held_alone, write_atomically
from .config import Config, Source, by_dotted_key, config_of, config_text, read_settings, stored_config

CONFIG_FILE = "config.toml"
EVALUATION_FILE = "evaluation.json"
RUNS = Path("runs")
VERSIONS_FORMAT = 1
_HALF_WRITTEN = ".*.[0-9]*.partial"  # what a kill leaves of `write_atomically`
_FREE_ON_RESUME = {"steps", "threads", "checkpoint_seconds", "device"}  # how long or how fast, not what
_NEVER_RETUNED = ("algorithm", "opponents", "game", "extra_games")  # of a packaged config
_LIBRARIES = (
    "scat-env",
    "gymnasium",
    "numba",
    "numpy",
    "pettingzoo",
    "sb3-contrib",
    "stable-baselines3",
    "torch",
)


@contextlib.contextmanager
def chosen_run(
    source: Source | None, out: Path | None, overrides: Mapping[str, Any], resume: bool = False
) -> Iterator[tuple[Config, Path]]:
    """The config and the folder of a new run, or of one to `resume`. Without a source, it is `default`.

    A folder under `runs/` is made at once, so that runs which start together get one each.
    """
    named = source or Source.of("default")
    if resume:
        folder = out or latest_folder(named.name)
        yield resumed_config(folder, source, overrides), folder
        return
    config, folder = named.read(overrides), out or _new_folder(named.name)
    require_unused(folder)
    try:
        yield config, folder
    finally:
        if not out:
            with contextlib.suppress(OSError):  # it is empty only if the run was refused
                os.removedirs(folder)


def _new_folder(name: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    while True:
        with contextlib.suppress(FileExistsError):
            (folder := unused_folder(name)).mkdir()
            return folder


def resumed_config(folder: Path, source: Source | None, overrides: Mapping[str, Any]) -> Config:
    """The run's own config. Raises ValueError unless whatever else is said of the run agrees with it."""
    if not (folder / CONFIG_FILE).is_file():
        raise ValueError(f"there is no run to resume in {folder}: it has no {CONFIG_FILE}")
    stored = stored_config(read_settings(folder / CONFIG_FILE))
    settings, changes = stored.model_dump(exclude_none=True), (source.settings if source else {}, overrides)
    config = claimed = config_of(settings, folder / CONFIG_FILE, *changes)
    if source:
        said, asked = by_dotted_key(source.written()), source.read(overrides)
        if source.packaged:  # it may have been tuned again since the run began
            said = {key: getattr(asked, key) for key in _NEVER_RETUNED}
        claimed = (
            config_of(settings, source, said, *changes) if asked.algorithm == stored.algorithm else asked
        )
    dumps = [each.model_dump(exclude=_FREE_ON_RESUME) for each in (stored, config, claimed)]
    for key in Config.model_fields:
        if any(dump.get(key) != dumps[0].get(key) for dump in dumps):
            raise ValueError(
                f"{folder} was started with other settings for {key!r}; "
                "resume it with --out and --resume alone, or start a new run"
            )
    return config


def unused_folder(name: str) -> Path:
    numbered = (RUNS / (name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    return next(folder for folder in numbered if not os.path.lexists(folder))


def latest_folder(name: str) -> Path:
    """The run of this name that was started last."""
    runs = [
        config
        for config in RUNS.glob(f"*/{CONFIG_FILE}")
        if re.fullmatch(rf"{re.escape(name)}(-\d+)?", config.parent.name)
    ]
    if not runs:
        raise ValueError(f"there is no run to resume at {RUNS / name}; name its folder with --out")
    return max(runs, key=lambda config: config.stat().st_mtime).parent


def _is_leftover(file: Path) -> bool:
    return file.name == LOCK_FILE or file.match(_HALF_WRITTEN)


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or not all(map(_is_leftover, folder.iterdir()))):
        resume = "add --resume to go on with that run, or " if (folder / CONFIG_FILE).exists() else ""
        raise ValueError(f"{folder} already exists and is never overwritten; {resume}choose another --out")


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    with held_alone(folder, "training"):
        for file in list(folder.rglob(_HALF_WRITTEN)):
            file.unlink()
        yield


def describe_run(folder: Path, config: Config) -> None:
    write_atomically(folder / CONFIG_FILE, config_text(config))
    versions = {"format": VERSIONS_FORMAT, **library_versions()}
    write_atomically(folder / "versions.json", json.dumps(versions, indent=1))


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in _LIBRARIES}}

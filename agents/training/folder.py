"""A run's folder: choosing it, claiming it, and describing the run in it."""

import contextlib
import itertools
import json
import platform
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from ..utils.files import LOCK_FILE, held_alone, write_atomically
from .config import Config
from .config_file import config_text

CONFIG_FILE = "config.toml"
EVALUATION_FILE = "evaluation.json"
RUNS = Path("runs")
VERSIONS_FORMAT = 1
_HALF_WRITTEN = ".*.[0-9]*.partial"  # what a kill leaves of `write_atomically`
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


def _numbered(name: str) -> Iterator[Path]:
    return (RUNS / (name if number == 1 else f"{name}-{number}") for number in itertools.count(1))


def unused_folder(name: str) -> Path:
    return next(folder for folder in _numbered(name) if not folder.exists())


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

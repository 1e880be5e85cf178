"""Train an agent from a config, then evaluate it."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..evaluation.report import results_table
from .arguments import INTERRUPTED, count, given, setting

if TYPE_CHECKING:
    from ..evaluation import Result
    from ..training.config import Config

# These change how long or how fast a run goes, not what it is.
_FREE_ON_RESUME = {"steps", "threads", "checkpoint_seconds"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "config", nargs="?", help="a TOML file, or a packaged config's name (default: default)"
    )
    add_run_arguments(parser)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: a new one under runs/)")
    add("--seed", type=count)
    add("--steps", type=count, help="the learner's decisions in all, rounded up to whole rollouts")
    add("--threads", type=count, help="default: all cores")
    add("--set", type=setting, action="append", default=[], metavar="KEY=VALUE", help="e.g. ppo.n_steps=64")
    add("--resume", action="store_true", help="go on from the run's last checkpoint")


def run(arguments: argparse.Namespace) -> int:
    return INTERRUPTED if run_config(arguments, arguments.config) is None else 0


def run_config(
    arguments: argparse.Namespace, name: str | None, presets: dict[str, Any] | None = None
) -> "list[Result] | None":
    """Train and print the final results. Returns them, or None after Ctrl-C."""
    from ..training.config_file import find_config, read_config
    from ..training.folder import latest_folder, require_unused, unused_folder

    overrides = (presets or {}) | dict(arguments.set)
    overrides |= given(seed=arguments.seed, steps=arguments.steps, threads=arguments.threads)
    source = find_config(name or "default")
    if arguments.resume:
        folder = arguments.out or latest_folder(source.stem)
        config = _resumed_config(folder, source if name else None, overrides)
    else:
        config, folder = read_config(source, overrides), arguments.out or unused_folder(source.stem)
        require_unused(folder)

    # Only now, so that bad input is refused without waiting for torch to load.
    from ..training.run import train
    from .progress import watching

    with watching(config.steps) as watch:
        results = train(config, folder, arguments.resume, watch)
    if results is None:
        print(
            f"stopped at a checkpoint; go on with --resume --out {shlex.quote(str(folder))}", file=sys.stderr
        )
    else:
        print(results_table(results))
    return results


def _resumed_config(folder: Path, source: Path | None, overrides: dict[str, Any]) -> "Config":
    """The run's own config. Whatever else the command line says of the run must agree with it."""
    from ..training.config_file import read_config
    from ..training.folder import CONFIG_FILE

    if not (folder / CONFIG_FILE).is_file():
        raise ValueError(f"there is no run to resume in {folder}: it has no {CONFIG_FILE}")
    stored, config = read_config(folder / CONFIG_FILE), read_config(folder / CONFIG_FILE, overrides)
    claims = [config.model_dump(exclude=_FREE_ON_RESUME)]
    if source:
        asked = read_config(source, {"seed": stored.seed} | overrides)
        claims.append(asked.model_dump(exclude=_FREE_ON_RESUME))
    for claim in claims:
        for key, value in stored.model_dump(exclude=_FREE_ON_RESUME).items():
            if claim.get(key) != value:
                raise ValueError(
                    f"{folder} was started with other settings for {key!r}; "
                    "resume it with --out and --resume alone, or start a new run"
                )
    return config

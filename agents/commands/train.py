"""Train an agent from a config or with your own function, then evaluate it."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..evaluation.report import results_table
from ..reports.text import printable, shell_words
from .arguments import INTERRUPTED, count, given, setting

if TYPE_CHECKING:
    from ..evaluation import Result
    from ..training.config import Config
    from ..training.naming import Source

# These change how long or how fast a run goes, not what it is.
_FREE_ON_RESUME = {"steps", "threads", "checkpoint_seconds", "device"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "config", nargs="?", help="a TOML file, a packaged config's name, or mine.py:train (default: default)"
    )
    add_run_arguments(parser)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: a new one under runs/)")
    add("--seed", type=count)
    add("--steps", type=count, help="the learner's decisions in all, rounded up to whole rollouts")
    add("--threads", type=count, help="default: all cores")
    add("--device", help="for the network: cpu (the default), auto, or one of torch's, such as cuda:1")
    add("--set", type=setting, action="append", default=[], metavar="KEY=VALUE", help="e.g. ppo.n_steps=64")
    add("--resume", action="store_true", help="go on from the run's last checkpoint")


def run(arguments: argparse.Namespace) -> int:
    return INTERRUPTED if run_config(arguments, arguments.config) is None else 0


def run_config(
    arguments: argparse.Namespace, name: str | None, presets: dict[str, Any] | None = None
) -> "list[Result] | None":
    """Train and print the final results. Returns them, or None after Ctrl-C."""
    from ..training.folder import EVALUATION_FILE, latest_folder, require_unused, unused_folder
    from ..training.naming import Source

    overrides = (presets or {}) | dict(arguments.set)
    overrides |= given(
        seed=arguments.seed, steps=arguments.steps, threads=arguments.threads, device=arguments.device
    )
    source = Source.of(name or "default")
    if arguments.resume:
        folder = arguments.out or latest_folder(source.name)
        config = _resumed_config(folder, source if name else None, overrides)
    else:
        config, folder = source.read(overrides), arguments.out or unused_folder(source.name)
        require_unused(folder)

    # Only now, so that bad input is refused without waiting for torch to load.
    from ..learners.registry import learner_class
    from ..training.run import train
    from .progress import watching

    with watching(config.steps) as watch:
        results = train(config, folder, arguments.resume, watch)
    if results is not None:
        print(_what_ran(json.loads((folder / EVALUATION_FILE).read_bytes())["training"]))
        print(results_table(results))
    elif learner_class(config).resumable:
        hint = shell_words(["--resume", "--out", str(folder)])
        print(f"stopped at a checkpoint; go on with {hint}", file=sys.stderr)
    else:
        print(
            printable(f"stopped; {folder} keeps any agent that was reported, and cannot be resumed"),
            file=sys.stderr,
        )
    return results


def _what_ran(training: dict[str, Any]) -> str:
    steps, budget = training["steps"], training["budget"]
    asked = f" (the budget was {budget:,})" * (steps != budget)
    against = f" against {', '.join(training['opponents'])}" * bool(training["opponents"])
    return printable(f"trained for {steps:,} steps{asked}{against}, on {training['device']}")


def _resumed_config(folder: Path, source: "Source | None", overrides: dict[str, Any]) -> "Config":
    """The run's own config. Whatever else the command line says of the run must agree with it."""
    from ..training.config_file import read_config
    from ..training.folder import CONFIG_FILE

    if not (folder / CONFIG_FILE).is_file():
        raise ValueError(f"there is no run to resume in {folder}: it has no {CONFIG_FILE}")
    stored, config = read_config(folder / CONFIG_FILE), read_config(folder / CONFIG_FILE, overrides)
    claims = [config.model_dump(exclude=_FREE_ON_RESUME)]
    if source and source.member:  # it says nothing of the other settings
        claims.append(claims[0] | {"algorithm": source.member})
    elif source:
        asked = source.read_as_started(stored, overrides)
        claims.append(asked.model_dump(exclude=_FREE_ON_RESUME))
    settings = stored.model_dump(exclude=_FREE_ON_RESUME)
    for claim in claims:
        for key in settings | claim:
            if claim.get(key) != settings.get(key):
                raise ValueError(
                    f"{folder} was started with other settings for {key!r}; "
                    "resume it with --out and --resume alone, or start a new run"
                )
    return config

"""Train an agent from a config or with your own function, then evaluate it."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..evaluation.report import results_table
from ..reports.text import printable, shell_words
from .arguments import INTERRUPTED, count, given, setting

if TYPE_CHECKING:
    from ..training import TrainingResult
    from ..training.checkpoints import Progress
    from ..training.config import Config
    from ..training.run import Watcher


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "config",
        nargs="?",
        help="a TOML file, a packaged config or mine.py:train, with any :key=value (default: default)",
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
    from ..training.config import Source
    from ..training.folder import chosen_run

    overrides = dict(arguments.set) | given(
        seed=arguments.seed, steps=arguments.steps, threads=arguments.threads, device=arguments.device
    )
    source = Source.of(arguments.config) if arguments.config else None
    with chosen_run(source, arguments.out, overrides, arguments.resume) as (config, folder):
        return _train(config, folder, arguments.resume)


def _train(config: "Config", folder: Path, resume: bool) -> int:
    # Only now, so that bad input is refused without waiting for torch to load.
    from ..learners.function import FunctionLearner
    from ..learners.registry import learner_class
    from ..training.folder import CONFIG_FILE
    from ..training.results import NotSaved
    from ..training.run import train

    resumable = not issubclass(learner_class(config), FunctionLearner)
    try:
        with _progress_bar(config.steps) as watch:
            result = train(config, folder, resume, watch)
    except NotSaved as error:
        _print_result(error.result)
        raise
    except KeyboardInterrupt:
        if not (folder / CONFIG_FILE).exists():
            raise
        hint = f"stopped at a checkpoint; go on with {shell_words(['--resume', '--out', str(folder)])}"
        kept = f"stopped; {folder} keeps any agent that was reported, and cannot be resumed"
        print(hint if resumable else printable(kept), file=sys.stderr)
        return INTERRUPTED
    assert result is not None, "the progress bar stops no run"
    _print_result(result)
    return 0


def _print_result(result: "TrainingResult") -> None:
    summary = result.summary
    text = f"trained for {summary.steps:,} steps"
    if summary.steps != summary.budget:
        text += f" (the budget was {summary.budget:,})"
    if summary.opponents:
        text += f" against {', '.join(summary.opponents)}"
    text += f", on {summary.device}"
    if summary.route:
        text += f", by the {summary.route} update"
    print(printable(text), results_table(result.results), sep="\n")


@contextlib.contextmanager
def _progress_bar(total_steps: int) -> Iterator["Watcher"]:
    """Also shows each point of the curve as it comes."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
    )
    bar = bars.Progress("training", *columns, console=console, refresh_per_second=2)
    task, shown = bar.add_task("", total=total_steps), None

    def watch(progress: "Progress") -> bool:
        nonlocal shown
        latest = progress.curve[-1] if progress.curve else None
        if not bar.live.is_started:
            bar.start()
            if latest and latest.steps:  # a new run may have a point at 0
                shown = latest
                console.print(f"resuming at step {progress.steps:,}")
        bar.update(task, completed=progress.steps)
        if latest and latest is not shown:
            figures = "  ".join(f"{name} {score.mean_reward:+.3f}" for name, score in latest.scores().items())
            console.print(printable(f"{latest.steps:>13,} steps  against {figures}"))
            shown = latest
        return True

    try:
        yield watch
    finally:
        if bar.live.is_started:
            bar.stop()

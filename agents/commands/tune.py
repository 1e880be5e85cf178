"""Tune an algorithm's settings on a task of the benchmark, by successive halving."""

import argparse
from pathlib import Path

from scat_env.checks import one_of

from ..benchmark.algorithms import Algorithm
from ..benchmark.suite import BUDGETS, TASKS
from ..benchmark.tuning import FINAL_SEEDS, STUDY_FILE, TRIALS, TUNED_ON, Tuner
from ..reports.text import printable, shell_words
from ..utils.jobs import Backend, folder_name
from .arguments import count
from .benchmark import ALGORITHM_HELP, add_run_arguments
from .outputs import print_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, ranges = parser.add_argument, "LOW..HIGH, log:LOW..HIGH or A,B,C (default: a baseline's own)"
    add("algorithm", help=ALGORITHM_HELP)
    add(
        "--space",
        type=_key_and_range,
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=RANGE",
        help=ranges,
    )
    usual = ", ".join(f"{task} for {track}" for track, task in TUNED_ON.items())
    add("--task", default=TUNED_ON["full-game"], help=f"default: %(default)s. The baselines use {usual}")
    add("--trials", type=count, default=TRIALS, metavar="N", help="settings to try (default: %(default)s)")
    add(
        "--seeds",
        type=count,
        default=FINAL_SEEDS,
        metavar="N",
        help="for each finalist (default: %(default)s)",
    )
    add("--out", type=Path, metavar="DIR", help="default: runs/tune-ALGORITHM-TASK")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    task = TASKS[one_of("task", arguments.task, tuple(TASKS))]
    backend = Backend(arguments.workers, arguments.ray)
    algorithm = Algorithm.read(arguments.algorithm, dict(arguments.set), arguments.device)
    steps = BUDGETS[arguments.budget or "standard"] if arguments.steps is None else arguments.steps
    space, network_class = dict(arguments.space), arguments.network_class
    tuner = Tuner(algorithm, space, task, steps, arguments.trials, arguments.seeds, network_class)
    folder = arguments.out or Path("runs", f"tune-{folder_name(algorithm.name)}-{task.name}")
    study = tuner.run(folder, backend, print_progress, lambda study: print(study.table().text()))
    words = [
        "scat",
        "benchmark",
        "--algorithms",
        str(study.best),
        "--tasks",
        task.name,
        "--steps",
        str(steps),
    ]
    print(printable(f"the study is in {folder / STUDY_FILE}. To report the best settings on fresh seeds:"))
    print(shell_words([*words, "--class", network_class]))
    return 0


def _key_and_range(text: str) -> tuple[str, str]:
    key, _, values = (part.strip() for part in text.partition("="))
    if not (key and values):
        raise argparse.ArgumentTypeError(f"must look like KEY=RANGE, as in lr=log:1e-4..1e-2, not {text!r}")
    return key.lower(), values

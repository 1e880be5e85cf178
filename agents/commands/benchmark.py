"""Train algorithms on a fixed suite of tasks with several seeds, and report how they compare."""

import argparse
import functools
from pathlib import Path

from ..benchmark.suite import BUDGETS, FIRST_SEED, OPEN, PLAIN, SUITE, SUITE_1_IS_GONE, TASKS, TRACKS
from ..reports.text import printable
from .arguments import SOME_FAILED, add_backend_arguments, count, setting
from .outputs import print_progress

ALGORITHM_HELP = "a name, a TOML file or mine.py:train; settings may follow, as in mine.py:train:lr=0.001"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_list = functools.partial(add, nargs="+", action="extend", default=[])
    add_list("--algorithms", metavar="SPEC", help=f"each is {ALGORITHM_HELP} (default: our baselines)")
    add_list("--track", metavar="NAME", help=f"of {', '.join(TRACKS)} (default: the first three)")
    add_list("--tasks", metavar="TASK", help=f"of {', '.join(TASKS)} (default: the tracks' usual ones)")
    add_list("--agents", metavar="AGENT", help="ready agents, to measure on the adaptation track")
    add(
        "--quick", action="store_true", help="--budget quick, which also has fewer tasks, seeds and baselines"
    )
    add("--seeds", type=count, metavar="N", help="runs on each task (default: 5, or 3 at the quick budget)")
    add("--seed", type=count, help=f"the first of the seeds (default: {FIRST_SEED})")
    add("--with-baselines", action="store_true", help="show the published runs too, without training them")
    add("--suite", type=int, choices=(1, SUITE), metavar=str(SUITE), help="the suite's number, the only one")
    add("--out", type=Path, metavar="DIR", help=f"default: runs/benchmark-{SUITE}-BUDGET")
    add_run_arguments(parser)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that `scat tune` has too."""
    add, budgets = parser.add_argument, ", ".join(f"{steps:,}" for steps in BUDGETS.values())
    add("--budget", type=str.lower, choices=tuple(BUDGETS), help=f"{budgets} steps (default: standard)")
    add("--steps", type=count, help="for each run, in place of the budget's")
    classes = "a small MLP, which is the default, or any network"
    add("--class", type=str.lower, choices=(PLAIN, OPEN), default=PLAIN, dest="network_class", help=classes)
    add("--set", type=setting, action="append", default=[], metavar="KEY=VALUE", help="for every algorithm")
    add("--device", help="for the networks: cpu, auto, or one of torch's (default: each config's own)")
    add_backend_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.suite == 1:
        raise ValueError(SUITE_1_IS_GONE)
    if arguments.quick and arguments.budget not in (None, "quick"):
        raise ValueError(f"--quick does not go with --budget {arguments.budget}")
    from ..benchmark.sweep import run_benchmark  # it loads slowly, and --help does without it

    same = [
        "tasks",
        "track",
        "steps",
        "seeds",
        "seed",
        "network_class",
        "agents",
        "with_baselines",
        "device",
        "workers",
        "ray",
    ]
    results = run_benchmark(
        arguments.algorithms,
        arguments.out,
        budget="quick" if arguments.quick else arguments.budget or "standard",
        settings=dict(arguments.set),
        keep_going=True,
        watch=print_progress,
        show=print,
        **{name: getattr(arguments, name) for name in same},
    )
    print(printable(f"the report is in {results.folder / 'report.html'}"))
    return SOME_FAILED if results.failures else 0

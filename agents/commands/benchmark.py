"""Train algorithms on a fixed suite of tasks with several seeds, and report how they compare."""

import argparse
import functools
import sys
from pathlib import Path
from typing import Any

from ..benchmark.suite import SUITE
from ..benchmark.suite2.tasks import (
    ADAPTATION,
    BUDGETS,
    CLASSES,
    FIRST_SEED,
    PLAIN,
    TRACKS,
    budget_text,
    chosen_tasks,
)
from ..reports.text import printable
from ..utils.files import write_atomically
from ..utils.jobs import run_jobs
from ..utils.jobs.command_line import SOME_FAILED, add_backend_arguments, backend_from, print_progress
from ..utils.jobs.store import claimed
from .arguments import count, given

_FULL: dict[str, Any] = {
    "algorithms": ("maskable_ppo", "ppo", "a2c", "dqn", "recurrent_ppo"),
    "tasks": tuple(SUITE),
    "steps": 100_000,
    "seeds": 5,
    "first_seed": 31_000,  # clear of the seeds that configs are tuned with
}
_QUICK = _FULL | {"tasks": ("heads-up-hand", "four-player-hand", "no-memory"), "steps": 40_000, "seeds": 3}
_QUICK_BASELINES = ("selfplay_ppo", "mmd", "nashpg", "ppo")
_ADAPTATION_BASELINES = ("maskable_ppo", "recurrent_ppo")
_ONLY_IN_SUITE_2 = {
    "track": "--track",
    "budget": "--budget",
    "network_class": "--class",
    "with_baselines": "--with-baselines",
    "agents": "--agents",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_list = functools.partial(add, nargs="+", action="extend")
    algorithms, tasks = ", ".join(_FULL["algorithms"]), ", ".join(SUITE)
    add("--suite", type=int, choices=(1, 2), default=1, help="default: 1, whose defaults are shown below")
    add("--out", type=Path, metavar="DIR", help="default: runs/benchmark, or runs/benchmark-quick")
    add_list(
        "--algorithms", metavar="CONFIG", help=f"names, TOML files or mine.py:train (default: {algorithms})"
    )
    add_list("--tasks", metavar="TASK", help=f"default: {tasks}")
    add("--steps", type=count, help=f"for each run (default: {_FULL['steps']:,})")
    add("--seeds", type=count, metavar="N", help=f"runs on each task (default: {_FULL['seeds']})")
    add("--seed", type=count, help=f"the first of the seeds (default: {_FULL['first_seed']})")
    add("--quick", action="store_true", help="by default use fewer tasks, seeds and steps, for a few minutes")
    add("--device", help="for the networks: cpu, auto, or one of torch's (default: each config's own)")
    add_backend_arguments(parser)
    add = parser.add_argument_group(
        "suite 2", "By default it trains its baselines on every track, into runs/benchmark-2-BUDGET."
    ).add_argument
    budgets = ", ".join(f"{steps:,}" for steps in BUDGETS.values())
    add(
        "--track",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"default: {', '.join(TRACKS)}; or {ADAPTATION}, alone",
    )
    add("--budget", type=str.lower, choices=BUDGETS, help=f"{budgets} steps (default: standard)")
    add(
        "--class", type=str.lower, choices=CLASSES, dest="network_class", help="the fixed MLP, or any network"
    )
    add("--with-baselines", action="store_true", help="show the published runs too, without training them")
    add(
        "--agents",
        nargs="+",
        action="extend",
        metavar="AGENT",
        help=f"ready agents, for the {ADAPTATION} track",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.suite == 2:
        adaptation = ADAPTATION in (track.strip().lower() for track in arguments.track or ())
        return _run_adaptation(arguments) if adaptation else _run_suite_2(arguments)
    for name, option in _ONLY_IN_SUITE_2.items():
        if getattr(arguments, name):
            raise ValueError(f"{option} needs --suite 2")
    return _run_suite_1(arguments)


def _budget_and_sizes(arguments: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """The budget's name, and the keywords that suite 2's plans have in common."""
    if arguments.quick and arguments.budget not in (None, "quick"):
        raise ValueError(f"--quick does not go with --budget {arguments.budget}")
    budget = "quick" if arguments.quick else arguments.budget or "standard"
    usual = {
        "steps": BUDGETS[budget],
        "seeds": (_QUICK if budget == "quick" else _FULL)["seeds"],
        "first_seed": FIRST_SEED,
        "network_class": arguments.network_class or PLAIN,
        "device": arguments.device,
    }
    return budget, usual | given(steps=arguments.steps, seeds=arguments.seeds, first_seed=arguments.seed)


def _finished(report: dict[str, Any], summary: str, folder: Path) -> int:
    print(f"{summary}\nthe report is in {printable(str(folder / 'report.html'))}")
    return SOME_FAILED if report["failures"] else 0


def _run_adaptation(arguments: argparse.Namespace) -> int:
    from ..benchmark.adaptation.plan import Plan
    from ..benchmark.adaptation.track import QUICK_SERIES, SERIES

    if arguments.tasks or len({track.strip().lower() for track in arguments.track}) > 1:
        raise ValueError(
            f"the {ADAPTATION} track has its own report, so run it with no other track or --tasks"
        )
    backend, (budget, sizes) = backend_from(arguments), _budget_and_sizes(arguments)
    usual = () if arguments.with_baselines or arguments.agents else _ADAPTATION_BASELINES
    series = QUICK_SERIES if budget == "quick" else SERIES
    plan = Plan(
        arguments.algorithms or usual, arguments.agents or (), series, agents_seed=arguments.seed, **sizes
    )
    if not backend.ray:
        plan.require_devices()
    folder = arguments.out or Path("runs", f"{ADAPTATION}-{budget}" + "-open" * (plan.network_class != PLAIN))

    from ..benchmark.adaptation.presenting import summary, write_folder
    from ..benchmark.adaptation.report import build_report

    with claimed(folder, "adaptation-benchmark"):
        report = build_report(plan, run_jobs(plan.jobs(), folder, backend, print_progress))
        write_folder(folder, report)
    return _finished(report, summary(report), folder)


def _run_suite_2(arguments: argparse.Namespace) -> int:
    from ..benchmark.suite2.entries import baseline_settings
    from ..benchmark.suite2.plan import Plan

    if arguments.agents:
        raise ValueError(f"--agents needs --track {ADAPTATION}; the other tracks train --algorithms")
    backend, (budget, sizes) = backend_from(arguments), _budget_and_sizes(arguments)
    quick = budget == "quick"
    usual = () if arguments.with_baselines else _QUICK_BASELINES if quick else tuple(baseline_settings())
    tasks = chosen_tasks(arguments.track or (), arguments.tasks or (), quick)
    plan = Plan(arguments.algorithms or usual, tasks, **sizes)
    if not backend.ray:
        plan.require_devices()
    folder = arguments.out or Path("runs", f"benchmark-2-{budget}" + "-open" * (plan.network_class != PLAIN))

    from ..benchmark.suite2.presenting import summary, write_folder
    from ..benchmark.suite2.report import baselines_for, build_report

    if not plan.algorithms and not baselines_for(plan):
        raise ValueError(
            f"no baselines are published for these tasks at {budget_text(plan.steps)}; "
            "leave out --with-baselines to train them, or name your own with --algorithms"
        )
    with claimed(folder, "suite-2-benchmark"):
        outcomes = run_jobs(plan.jobs(), folder, backend, print_progress)
        report = build_report(plan, outcomes, arguments.with_baselines)
        write_folder(folder, report)
    return _finished(report, summary(report), folder)


def _run_suite_1(arguments: argparse.Namespace) -> int:
    from ..benchmark.plan import Plan

    backend = backend_from(arguments)
    asked = given(
        algorithms=arguments.algorithms,
        tasks=arguments.tasks,
        steps=arguments.steps,
        seeds=arguments.seeds,
        first_seed=arguments.seed,
        device=arguments.device,
    )
    plan = Plan(**(_QUICK if arguments.quick else _FULL) | asked)
    if not backend.ray:  # a cluster's nodes may have what this machine lacks
        plan.require_devices()
    folder = arguments.out or Path("runs", "benchmark-quick" if arguments.quick else "benchmark")

    # Only now, so that bad input is refused without waiting for these to load.
    from ..benchmark.presenting import curves_table, page, summary, table
    from ..benchmark.report import build_report
    from ..benchmark.stored import set_aside_unverified
    from ..reports.files import write_report

    with claimed(folder, "benchmark"):
        for job in set_aside_unverified(plan.jobs(), folder):
            print(f"{job.title} is run again: its result does not cover every file", file=sys.stderr)
        report = build_report(plan, run_jobs(plan.jobs(), folder, backend, print_progress))
        write_report(folder, report, table(report), page(report))
        write_atomically(folder / "curves.csv", curves_table(report))
    return _finished(report, summary(report), folder)

"""Test whether each task of suite 2 earns its place, by the published runs and any sweeps that are named.

    python tools/check_tasks.py runs/benchmark-2-quick runs/benchmark-2-standard

Only the plain class counts. The exit status is 1 if a condition fails or is not yet measured.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from scat_agents.benchmark.budgets import is_over
from scat_agents.benchmark.suite2.figures import comparison
from scat_agents.benchmark.suite2.results import merged, published_runs, read_results
from scat_agents.benchmark.suite2.tasks import (
    BUDGETS,
    NEVER_KNOCKS,
    PLAIN,
    ZERO,
    Task,
    chosen_tasks,
    references,
)
from scat_agents.commands.arguments import count
from scat_agents.reports.text import aligned, estimate_text
from scat_agents.utils.jobs import JsonObject

HIGHEST_SCORE = 0.8
HOLDS, FAILS, UNKNOWN = "holds", "FAILS", "not measured"

Verdict = tuple[str, str]  # one of those words, and the figures behind it


def ranking(runs: list[JsonObject], task: Task, steps: int) -> list[JsonObject]:
    """The figure of each algorithm that has an interval at this budget, the best first."""
    own = [
        run
        for run in runs
        if (run["task"], run["budget"], run["class"]) == (task.name, steps, PLAIN)
        and not is_over(run["steps"], steps)
    ]
    figures = [figure for figure in comparison(own, [], [task])["figures"] if figure["ci95"]]
    return sorted(figures, key=lambda figure: figure["value"], reverse=not task.exact)


def clearly_better(task: Task, ours: JsonObject, theirs: JsonObject) -> Verdict:
    lower, higher = (ours, theirs) if task.exact else (theirs, ours)
    shown = (f"{each['algorithm']} {estimate_text(each, '.3f')}" for each in (ours, theirs))
    return HOLDS if lower["ci95"][1] < higher["ci95"][0] else FAILS, " against ".join(shown)


def tells_apart(runs: list[JsonObject], task: Task, steps: int) -> Verdict:
    figures = ranking(runs, task, steps)
    return clearly_better(task, figures[0], figures[-1]) if len(figures) > 1 else (UNKNOWN, "")


def rewards_steps(runs: list[JsonObject], task: Task, steps: int) -> Verdict:
    """The best at ten times this budget against the best at it; or failing that, at it against a tenth."""
    for more, fewer in ((10 * steps, steps), (steps, steps // 10)):
        if (longer := ranking(runs, task, more)) and (shorter := ranking(runs, task, fewer)):
            word, figures = clearly_better(task, longer[0], shorter[0])
            return word, f"{figures}, at {more:,} and {fewer:,} steps"
    return UNKNOWN, ""


def leaves_room(runs: list[JsonObject], task: Task, steps: int) -> Verdict:
    if not (figures := ranking(runs, task, steps)):
        return UNKNOWN, ""
    best = figures[0]["score"]["value"]
    return HOLDS if best < HIGHEST_SCORE else FAILS, f"{figures[0]['algorithm']} scores {best:.2f}"


def needs_knocking(task: Task) -> Verdict:
    never, zero = (references(task)[name]["value"] for name in (NEVER_KNOCKS, ZERO))
    no_better = never >= zero if task.exact else never <= zero
    return HOLDS if no_better else FAILS, f"{never:.3f} against {zero:.3f}"


def verdicts(runs: list[JsonObject], task: Task, steps: int) -> Iterator[tuple[str, Verdict]]:
    yield "best and worst are apart", tells_apart(runs, task, steps)
    yield "ten times the steps do better", rewards_steps(runs, task, steps)
    if not task.exact:
        yield f"the best is under {HIGHEST_SCORE}", leaves_room(runs, task, steps)
    yield f"never knocking is no better than {ZERO}", needs_knocking(task)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sweeps", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--steps", type=count, default=BUDGETS["standard"], help="default: the standard budget"
    )
    arguments = parser.parse_args(argv)
    try:
        named = [run for sweep in arguments.sweeps for run in read_results(sweep)["runs"]]
        runs = merged([*published_runs(), *named])
    except ValueError as error:
        parser.error(str(error))
    rows = [
        [task.name, condition, *verdict]
        for task in chosen_tasks()
        for condition, verdict in verdicts(runs, task, arguments.steps)
    ]
    print(aligned(rows))
    return int(any(word != HOLDS for _, _, word, _ in rows))


if __name__ == "__main__":
    raise SystemExit(main())

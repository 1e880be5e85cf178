"""A sweep's report.json, and the scoreboard's like of it."""

from collections.abc import Iterator

from ...reports.text import printable, shell_words
from ...utils.jobs import Failure, JsonObject, Outcomes
from ..budgets import budget_notes
from ..report import Runs, failures_of, versions_of
from .entries import changes_made, tuning_trials
from .figures import comparison
from .measuring import WEIGHTS_FILE
from .plan import Plan
from .results import RESULTS_FORMAT, published_runs
from .tasks import OPEN, SUITE, TASKS, budget_text


def finished_runs(plan: Plan, outcomes: Outcomes) -> tuple[Runs, list[JsonObject]]:
    """The runs that gave figures, and each algorithm and task that was skipped, with the reason."""
    algorithms = {algorithm.name: algorithm for algorithm in plan.algorithms}
    tasks = {task.name: task for task in plan.tasks}
    skipped, runs = dict(plan.skipped), []
    for run in plan.runs:
        if isinstance(record := outcomes[run.job.place], Failure):
            continue
        if "skipped" in record:
            skipped[run.algorithm, run.task] = record["skipped"]
            continue
        runs.append(
            {"algorithm": run.algorithm, "task": run.task, "seed": run.seed, "budget": plan.steps}
            | record
            | {"trials": tuning_trials(algorithms[run.algorithm], tasks[run.task])}
            | {"weights": record["sha256"] and f"{run.job.place}/{WEIGHTS_FILE}"}
        )
    return runs, [{"algorithm": name, "task": task, "reason": why} for (name, task), why in skipped.items()]


def build_report(plan: Plan, outcomes: Outcomes, with_baselines: bool = False) -> JsonObject:
    runs, skipped = finished_runs(plan, outcomes)
    baselines = baselines_for(plan) if with_baselines else []
    return {
        "format": RESULTS_FORMAT,
        "suite": SUITE,
        "command": _command(plan, with_baselines),
        "steps": plan.steps,
        "seeds": list(plan.seeds),
        "versions": versions_of(runs),
        "algorithms": [algorithm.name for algorithm in plan.algorithms],
        **comparison(runs, baselines, plan.tasks),
        "runs": [{name: run[name] for name in run if name not in ("notes", "versions")} for run in runs],
        "baselines": baselines,
        "notes": [
            *notes_on(plan, runs),
            *_untuned([*runs, *baselines]),
            *_unverifiable(runs),
            *(_unpublished(plan, baselines) if with_baselines else ()),
        ],
        "skipped": skipped,
        "failures": list(failures_of(plan.runs, plan.jobs(), outcomes)),
    }


def build_boards(submitted: Runs) -> list[JsonObject]:
    """For each budget, the longest first: these runs beside the published ones."""
    published, boards = published_runs(), []
    for steps in sorted({run["budget"] for run in (*submitted, *published)}, reverse=True):
        runs, baselines = ([run for run in own if run["budget"] == steps] for own in (submitted, published))
        played = {run["task"] for run in (*runs, *baselines)}
        tasks = [task for task in TASKS.values() if task.name in played]
        notes = [*_untuned([*runs, *baselines]), *_unverifiable(runs)]
        boards.append({"steps": steps, "notes": notes, "skipped": [], **comparison(runs, baselines, tasks)})
    return boards


def baselines_for(plan: Plan) -> Runs:
    names = {task.name for task in plan.tasks}
    return [run for run in published_runs() if run["budget"] == plan.steps and run["task"] in names]


def _note(algorithm: str | None, text: str) -> JsonObject:
    return {"algorithm": algorithm, "note": printable(text)}


def notes_on(plan: Plan, runs: Runs) -> Iterator[JsonObject]:
    """Where what ran is not what the reader would take for granted."""
    for algorithm in plan.algorithms:
        if own := [run for run in runs if run["algorithm"] == algorithm.name]:
            played = [task for task in plan.tasks if any(run["task"] == task.name for run in own)]
            changes = changes_made(algorithm, played, plan.network_class)
            of_runs = dict.fromkeys(note for run in own for note in run["notes"])
            for note in (*budget_notes(own, plan.steps), *changes, *of_runs):
                yield _note(algorithm.name, note)


def _untuned(runs: Runs) -> Iterator[JsonObject]:
    if names := dict.fromkeys(run["algorithm"] for run in runs if run["trials"] == 0):
        yield _note(None, f"these baselines ran with settings not tuned for this suite: {', '.join(names)}")


def _unverifiable(runs: Runs) -> Iterator[JsonObject]:
    for name in dict.fromkeys(run["algorithm"] for run in runs if not run["weights"]):
        yield _note(name, "it has runs without exported weights, whose figures cannot be checked")


def _unpublished(plan: Plan, baselines: Runs) -> Iterator[JsonObject]:
    covered = {run["task"] for run in baselines}
    if missing := [task.name for task in plan.tasks if task.name not in covered]:
        yield _note(None, f"no baselines are published at {budget_text(plan.steps)} for {', '.join(missing)}")


def _command(plan: Plan, with_baselines: bool) -> str:
    words = ["scat", "benchmark", "--suite", str(SUITE)]
    if plan.algorithms:
        words += ["--algorithms", *(algorithm.spec for algorithm in plan.algorithms)]
    words += ["--tasks", *(task.name for task in plan.tasks), "--steps", str(plan.steps)]
    words += ["--seeds", str(len(plan.seeds)), "--seed", str(plan.seeds[0])]
    words += ["--class", OPEN] * (plan.network_class == OPEN) + ["--with-baselines"] * with_baselines
    return shell_words(words + (["--device", plan.device] if plan.device else []))

"""A sweep from start to end: what is asked for, the plan, the jobs, and the results."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from scat_env.checks import one_of, whole_number

from ..learners.checks import device_named
from ..reports.text import printable, shell_words
from ..utils.interrupts import deferred_interrupt
from ..utils.jobs import Backend, Failure, Job, JsonObject, Outcomes, Watcher, claimed, run_jobs
from .adaptation import QUICK_SERIES
from .algorithms import Algorithm, Settings, Spec, baselines, told_apart
from .figures import Remark, Skipped, compare
from .plan import Plan, PlannedRun, up_to_date
from .results import Failed, Results
from .runs import Run, published
from .suite import (
    ADAPTATION,
    AGENT,
    BUDGETS,
    FIRST_SEED,
    OPEN,
    PLAIN,
    SUITE_1_IS_GONE,
    TASKS,
    budget_text,
    chosen_tasks,
)
from .worker import WEIGHTS_FILE

_QUICK_BASELINES = ("selfplay_ppo", "emagnet", "mappo", "mmd_q")
_ADAPTATION_BASELINES = ("selfplay_ppo", "recurrent_ppo")
_SEEDS, _QUICK_SEEDS, _MOST_SEEDS = 5, 3, 1_000


def run_benchmark(
    algorithms: Spec | Sequence[Spec] = (),
    out: str | os.PathLike[str] | None = None,
    *,
    tasks: str | Sequence[str] = (),
    track: str | Sequence[str] = (),
    budget: str = "standard",
    steps: int | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    network_class: str = PLAIN,
    settings: Settings | None = None,
    agents: str | Sequence[str] = (),
    with_baselines: bool = False,
    device: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    keep_going: bool = False,
    watch: Watcher = lambda *progress: None,
    show: Callable[[Results], None] = lambda results: None,
) -> Results:
    """Train algorithms on the suite's tasks with several seeds, as `scat benchmark` does.

    Runs that `out` already holds are not trained again. However it ends, even by Ctrl-C or an error, the
    finished runs are kept there with their report.

    Args:
        algorithms: Names, config files, specs such as `"mine.py:train:lr=0.001"`, functions or classes.
            The default is our baselines.
        out: The folder. The default is `runs/benchmark-2-BUDGET`.
        tasks: The default is the usual ones of the tracks.
        track: One or more. The default is all but `adaptation`.
        budget: `quick`, `standard` or `long`. `quick` also has fewer tasks, seeds and baselines.
        steps: For each run, in place of the budget's.
        seeds: How many. The default is 5, or 3 at the quick budget.
        seed: The first of them.
        network_class: `plain` or `open`.
        settings: For every algorithm, by key, as in `{"lr": 0.001}`.
        agents: The specs of ready agents, to measure on the `adaptation` track.
        with_baselines: Show the published runs too, without training them.
        device: For the networks. The default is each config's own.
        workers: Local processes. The default is one for each core, and 0 is this process.
        ray: The address of a Ray cluster to run on, or `auto`.
        keep_going: List a run that fails in the results' `failures`, and raise nothing.
        watch: Called as each job ends, with how many are over, how many there are, the job and its failure.
        show: Called with the results however the sweep ends, if any run has.

    Returns:
        The results, as the folder's report.json holds them.

    Raises:
        ValueError: For bad input, before any work; or for a run that fails, with its cause.
    """
    budget = one_of("budget", budget, tuple(BUDGETS))
    network_class, quick = one_of("class", network_class, (PLAIN, OPEN)), budget == "quick"
    backend, chosen = Backend(workers, ray), chosen_tasks(_listed(track), _listed(tasks), quick)
    adapting, specs = all(task.track == ADAPTATION for task in chosen), _listed(algorithms)
    if not (specs or agents or with_baselines):
        names = _ADAPTATION_BASELINES if adapting else _QUICK_BASELINES if quick else baselines()
        specs = [name for name in names if network_class == PLAIN or not baselines()[name].mlp_only]
    if settings and not specs:
        raise ValueError("--set changes the algorithms that are trained, so name some with --algorithms")
    first = whole_number("--seed", FIRST_SEED if seed is None else seed, 0)
    count = (_QUICK_SEEDS if quick else _SEEDS) if seeds is None else seeds
    plan = Plan(
        told_apart([Algorithm.read(spec, settings or {}, device) for spec in specs]),
        chosen,
        BUDGETS[budget] if steps is None else steps,
        range(first, first + whole_number("--seeds", count, 1, _MOST_SEEDS)),
        network_class,
        QUICK_SERIES if quick else TASKS["series"].games,
    )
    if agents:
        plan.add_agents(_listed(agents), seed or 0)  # seed 0 has the deals of the published figures
    if not ray:  # a cluster's nodes may have what this machine lacks
        for name in {algorithm.config.device for algorithm in plan.algorithms}:
            device_named(name)
    shown = _published_for(plan) if with_baselines else None
    if not (plan.runs or shown or adapting):
        raise ValueError(
            f"no baselines are published for these tasks at {budget_text(plan.steps)}; "
            "leave out --with-baselines to train them, or name your own with --algorithms"
        )
    usual = f"{ADAPTATION if adapting else 'benchmark-2'}-{budget}{'-open' if network_class == OPEN else ''}"
    folder = Path("runs", usual) if out is None else Path(out).expanduser()
    command = _command(plan, _listed(agents), seed, with_baselines, device)

    watch = watch if keep_going else raising_failures(watch)
    outcomes: Outcomes = {}
    with claimed(folder, _kind_of(folder)):
        try:
            jobs = [run.job for run in plan.runs]
            run_jobs(jobs, folder, backend, watch, into=outcomes, revise=up_to_date)
        finally:
            if outcomes or not plan.runs:
                with deferred_interrupt():
                    results = _results(plan, outcomes, shown).model_copy(
                        update={"folder": folder, "command": command}
                    )
                    try:
                        results.write()
                    finally:  # the disk may be full
                        show(results)
    return results


def raising_failures(watch: Watcher) -> Watcher:
    """`watch`, and then a failed job's own error, or one that tells of it if it ran in another process."""

    def watch_and_raise(over: int, total: int, job: Job | None, failure: Failure | None) -> None:
        watch(over, total, job, failure)
        if failure and isinstance(failure.error, Exception):
            raise failure.error
        if job and failure:
            error = ValueError(f"{job.title}: {failure.message}")
            error.add_note(failure.details)
            raise error

    return watch_and_raise


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _kind_of(folder: Path) -> str:
    if (folder / "scat-benchmark.json").exists():
        raise ValueError(f"{folder} holds a sweep of suite 1, but {SUITE_1_IS_GONE}")
    earlier = "adaptation-benchmark"  # that track once had folders of its own kind
    return earlier if (folder / f"scat-{earlier}.json").exists() else "suite-2-benchmark"


def _published_for(plan: Plan) -> list[Run]:
    names = {task.name for task in plan.tasks}
    return [run for run in published().runs if run.budget == plan.steps and run.task in names]


def _results(plan: Plan, outcomes: Outcomes, shown: list[Run] | None) -> Results:
    """Of the jobs that have ended. `shown` are the published runs, if they were asked for."""
    runs, skipped, failures = [], list(plan.skipped), []
    for planned in plan.runs:
        job, name, task = planned.job, planned.who.name, planned.task.name
        if isinstance(outcome := outcomes.get(job.place), Failure):
            where = {"title": job.title, "folder": job.place, "message": printable(outcome.message)}
            failures.append(Failed(algorithm=name, task=task, seed=planned.seed, **where))
        elif outcome and "skipped" in outcome:
            skipped.append(Skipped(algorithm=name, task=task, reason=outcome["skipped"]))
        elif outcome:
            runs.append(_run(plan, planned, outcome))
    comparison = compare(runs, shown or [], plan.tasks, plan.steps)
    unfinished = len(plan.runs) - len(outcomes)
    notes = [*comparison.notes, *dict.fromkeys(_notes(plan, runs, shown, unfinished))]
    versions = sorted({entry for run in runs for entry in run.versions.items()})
    return Results(
        **vars(comparison.model_copy(update={"notes": notes, "skipped": list(dict.fromkeys(skipped))})),
        seeds=list(plan.seeds),
        algorithms=[algorithm.name for algorithm in plan.algorithms],
        versions={name: [own for library, own in versions if library == name] for name, _ in versions},
        runs=runs,
        baselines=shown or [],
        failures=failures,
        unfinished=unfinished,
    )


def _run(plan: Plan, planned: PlannedRun, record: JsonObject) -> Run:
    who, task = planned.who, planned.task
    known: JsonObject = {"algorithm": who.name, "task": task.name, "seed": planned.seed}
    known["weights"] = record.get("sha256") and f"{planned.job.place}/{WEIGHTS_FILE}"
    if isinstance(who, Algorithm):
        fingerprint = who.fingerprint(plan.network_class)
        known |= {"budget": plan.steps, "trials": who.trials(task), "fingerprint": fingerprint}
    else:
        known |= {"class": AGENT, "budget": 0, "steps": 0}
    return Run.model_validate(record | known)


def _notes(plan: Plan, runs: list[Run], shown: list[Run] | None, unfinished: int) -> Iterator[Remark]:
    played = {(run.algorithm, run.task) for run in runs}
    for algorithm in plan.algorithms:
        for task in plan.tasks:
            if (algorithm.name, task.name) in played:
                changes = algorithm.changes_made(task, plan.network_class)
                yield from (Remark(algorithm=algorithm.name, note=change) for change in changes)
    covered = {run.task for run in shown or ()}
    missing = [task.name for task in plan.tasks if task.name not in covered and task.track != ADAPTATION]
    if shown is not None and missing:
        yield Remark(note=f"no baselines are published at {budget_text(plan.steps)} for {', '.join(missing)}")
    if unfinished:
        yield Remark(
            note=f"it was stopped with {unfinished} of {len(plan.runs)} runs to come; run it again to go on"
        )


def _command(
    plan: Plan, agents: list[str], seed: int | None, with_baselines: bool, device: str | None
) -> str:
    """The command that makes these results."""
    words = ["scat", "benchmark"]
    if plan.algorithms:
        words += ["--algorithms", *(algorithm.spec for algorithm in plan.algorithms)]
    words += ["--agents", *agents] if agents else []
    words += ["--tasks", *(task.name for task in plan.tasks)]
    words += ["--quick"] if plan.series == QUICK_SERIES else []
    words += ["--steps", str(plan.steps), "--seeds", str(len(plan.seeds))]
    words += [] if seed is None else ["--seed", str(seed)]
    words += ["--class", OPEN] if plan.network_class == OPEN else []
    words += ["--with-baselines"] if with_baselines else []
    return shell_words(words + (["--device", device] if device else []))

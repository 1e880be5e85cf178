"""A sweep's figures, as report.json holds them. All but `timing` follow from the seeds."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from scat_env.arrays import Array

from ..evaluation.report import reward_unit
from ..reports.text import printable, shell_words
from ..utils.jobs import Failure, Job, JsonObject, Outcomes
from .budgets import budget_notes, is_over, steps_taken
from .plan import Plan, Run
from .statistics import Estimate, improvement_estimate, iqm_estimate, mean_estimate
from .suite import LADDER, SUITE, SUITE_VERSION, Task

REPORT_FORMAT = 1
OVERALL = "all"  # in place of a task's name
CLOCKS = ("seconds", "cpu_seconds")
_CURVE_RESAMPLES = 2_000

Runs = list[JsonObject]  # of one algorithm on one task
Finished = dict[str, dict[str, Runs]]  # by algorithm, then by task


def build_report(plan: Plan, outcomes: Outcomes) -> JsonObject:
    references = {
        task: outcome
        for task, job in plan.references.items()
        if not isinstance(outcome := outcomes[job.place], Failure)
    }
    finished = _finished(plan, outcomes, references)
    groups = list(_groups(finished, len(plan.tasks)))
    runs = [run for by_task in finished.values() for own in by_task.values() for run in own]
    return {
        "format": REPORT_FORMAT,
        "suite": SUITE_VERSION,
        "command": _command(plan),
        "steps": plan.steps,
        "seeds": list(plan.seeds),
        "versions": versions_of(runs),
        "algorithms": [algorithm.name for algorithm in plan.algorithms],
        "tasks": [_described(task, references.get(task.name)) for task in plan.tasks],
        "scores": [
            key
            | {"runs": sum(map(len, strata))}
            | iqm_estimate(_scores(strata))
            | steps_taken(itertools.chain(*strata), plan.steps)
            for key, strata in groups
        ],
        "improvements": list(_improvements(finished, plan.steps)),
        "results": list(_results(finished, plan.steps)),
        "exploitability": list(_exploitabilities(finished, plan.steps)),
        "curves": [key | {"points": _curve(strata)} for key, strata in groups],
        "runs": [
            {name: run[name] for name in run if name not in ("curve", "versions", "notes")} for run in runs
        ],
        "notes": list(_notes(plan, finished)),
        "skipped": [
            {"algorithm": name, "task": task, "reason": why} for (name, task), why in plan.skipped.items()
        ],
        "failures": list(failures_of(plan.runs, plan.jobs(), outcomes)),
        "timing": [key | {clock: _times(strata, clock) for clock in CLOCKS} for key, strata in groups],
    }


def _score(result: float, references: JsonObject) -> float:
    worst, best = references[LADDER[0]], references[LADDER[-1]]
    return (result - worst) / (best - worst)


def _finished(plan: Plan, outcomes: Outcomes, references: dict[str, JsonObject]) -> Finished:
    finished: Finished = {algorithm.name: {} for algorithm in plan.algorithms}
    for run in sorted(plan.runs, key=lambda run: list(SUITE).index(run.task)):
        record, scale = outcomes[run.job.place], references.get(run.task)
        if scale is None or isinstance(record, Failure):
            continue
        curve = [point | {"score": _score(point["result"], scale)} for point in record["curve"]]
        known = {"algorithm": run.algorithm, "task": run.task, "seed": run.seed, "steps": curve[-1]["steps"]}
        known["over_budget"] = is_over(curve[-1]["steps"], plan.steps)
        scored = known | {"score": _score(record["result"], scale)} | record | {"curve": curve}
        finished[run.algorithm].setdefault(run.task, []).append(scored)
    return finished


def _groups(finished: Finished, tasks: int) -> Iterator[tuple[JsonObject, list[Runs]]]:
    """The runs behind each score. Only an algorithm that has every task gets an overall one."""
    for algorithm, by_task in finished.items():
        if len(by_task) == tasks:
            yield {"algorithm": algorithm, "task": OVERALL}, list(by_task.values())
        for task, runs in by_task.items():
            yield {"algorithm": algorithm, "task": task}, [runs]


def _scores(strata: Sequence[Runs]) -> list[Array]:
    return [np.array([run["score"] for run in runs]) for runs in strata]


def _notes(plan: Plan, finished: Finished) -> Iterator[JsonObject]:
    """Where what ran is not what the reader would take for granted."""
    for algorithm in plan.algorithms:
        if runs := list(itertools.chain(*finished[algorithm.name].values())):
            own = dict.fromkeys(note for run in runs for note in run.get("notes", ()))
            for note in (*budget_notes(runs, plan.steps), *algorithm.notes(), *own):
                yield {"algorithm": algorithm.name, "note": printable(note)}


def _improvements(finished: Finished, budget: int) -> Iterator[JsonObject]:
    def comparable(ours: Runs, theirs: Runs) -> bool:
        fewer, more = sorted(steps_taken(runs, budget)["steps"] for runs in (ours, theirs))
        return not is_over(more, budget) or more == fewer

    for (name, ours), (other, theirs) in itertools.combinations(finished.items(), 2):
        if shared := [task for task in ours if task in theirs and comparable(ours[task], theirs[task])]:
            first, second = (_scores([own[task] for task in shared]) for own in (ours, theirs))
            chance = improvement_estimate(first, second)
            interval = chance["ci95"] and [1 - end for end in reversed(chance["ci95"])]
            opposite = {"value": 1 - chance["value"], "ci95": interval}
            yield {"algorithm": name, "against": other, "tasks": len(shared)} | chance
            yield {"algorithm": other, "against": name, "tasks": len(shared)} | opposite


def _results(finished: Finished, budget: int) -> Iterator[JsonObject]:
    for algorithm, by_task in finished.items():
        for task, runs in by_task.items():
            for rival in SUITE[task].rivals:
                reward = mean_estimate([run["against"][rival] for run in runs])
                counts = {"runs": len(runs), "games": len(runs) * SUITE[task].games}
                key = {"algorithm": algorithm, "task": task, "against": rival}
                yield key | counts | reward | {"verdict": _verdict(reward)} | steps_taken(runs, budget)


def _verdict(reward: Estimate) -> str:
    low, high = reward["ci95"] or (0, 0)
    return "beats" if low > 0 else "loses" if high < 0 else "unclear"


def _exploitabilities(finished: Finished, budget: int) -> Iterator[JsonObject]:
    for algorithm, by_task in finished.items():
        for task, runs in by_task.items():
            if SUITE[task].exact:
                mean = mean_estimate([-run["result"] for run in runs])
                yield (
                    {"algorithm": algorithm, "task": task, "runs": len(runs)}
                    | mean
                    | steps_taken(runs, budget)
                )


def curve_steps(strata: Sequence[Runs]) -> list[int]:
    """The first run's points, from where every run has been measured."""
    start = max(run["curve"][0]["steps"] for runs in strata for run in runs)
    return sorted({max(point["steps"], start) for point in strata[0][0]["curve"]})


def along_curve(strata: Sequence[Runs], field: str) -> list[Array]:
    """For each task, `[point, run]`."""
    steps = curve_steps(strata)

    def of(run: JsonObject) -> Array:
        measured_at, values = ([point[name] for point in run["curve"]] for name in ("steps", field))
        return np.interp(steps, measured_at, values)

    return [np.column_stack([of(run) for run in runs]) for runs in strata]


def _curve(strata: Sequence[Runs]) -> list[JsonObject]:
    scores = along_curve(strata, "score")
    return [
        {"steps": steps} | iqm_estimate([task[place] for task in scores], _CURVE_RESAMPLES)
        for place, steps in enumerate(curve_steps(strata))
    ]


def _times(strata: Sequence[Runs], clock: str) -> list[float]:
    return np.hstack(along_curve(strata, clock)).mean(axis=1).round(2).tolist()


def failures_of(runs: Sequence[Run], jobs: Sequence[Job], outcomes: Outcomes) -> Iterator[JsonObject]:
    keys = {run.job.place: {"algorithm": run.algorithm, "task": run.task, "seed": run.seed} for run in runs}
    for job in jobs:
        if isinstance(failure := outcomes[job.place], Failure):
            key = keys.get(job.place, {"algorithm": None, "task": job.settings["task"], "seed": None})
            yield key | {"title": job.title, "folder": job.place, "message": printable(failure.message)}


def _described(task: Task, references: JsonObject | None) -> JsonObject:
    results = references or {}
    return asdict(task) | {
        "unit": reward_unit(task.rules),
        "games": task.games,
        "references": {name: {"result": own, "score": _score(own, results)} for name, own in results.items()},
    }


def versions_of(runs: Runs) -> dict[str, list[str]]:
    """More than one for a library means that the sweep was spread over an upgrade, or unlike machines."""
    found = sorted({entry for run in runs for entry in run["versions"].items()})
    return {name: [version for library, version in found if library == name] for name, _ in found}


def _command(plan: Plan) -> str:
    words = ["scat", "benchmark", "--algorithms", *(algorithm.spec for algorithm in plan.algorithms)]
    if len(plan.tasks) < len(SUITE):
        words += ["--tasks", *(task.name for task in plan.tasks)]
    words += ["--steps", str(plan.steps), "--seeds", str(len(plan.seeds)), "--seed", str(plan.seeds[0])]
    return shell_words(words + (["--device", plan.device] if plan.device else []))

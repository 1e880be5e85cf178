"""From runs at one budget to the figures that compare them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import numpy as np

from ...evaluation.report import reward_unit
from ...utils.jobs import JsonObject
from ..budgets import steps_taken
from ..report import Runs, along_curve, curve_steps
from ..statistics import Estimate, iqm_estimate, mean_estimate
from .tasks import TASKS, TRACKS, Task, best_known, references, score

_LEAST_EXPLOITABILITY = 1e-6  # keeps an equilibrium on the log axis


def comparison(runs: Runs, baselines: Runs, tasks: Sequence[Task]) -> JsonObject:
    """The `tasks` described, each entry's `figures` and `curves` on them, and its score on whole `tracks`."""
    groups = [*_grouped(runs, False), *_grouped(baselines, True)]
    return {
        "tasks": [_described(task) for task in tasks],
        "figures": [key | _figures(TASKS[key["task"]], own) for key, own in groups],
        "tracks": [row for track in TRACKS for row in _track_scores(track, groups, tasks)],
        "curves": [key | {"points": _curve(TASKS[key["task"]], own)} for key, own in groups],
    }


def entry_of(row: JsonObject) -> tuple[str, str, bool]:
    return row["algorithm"], row["class"], row["published"]


def _entry_fields(entry: tuple[str, str, bool]) -> JsonObject:
    return dict(zip(("algorithm", "class", "published"), entry, strict=True))


def _grouped(runs: Runs, published: bool) -> Iterator[tuple[JsonObject, Runs]]:
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: (list(TASKS).index(run["task"]), run["seed"])):
        groups[entry_of(run | {"published": published}), run["task"]].append(run)
    for (entry, task), own in groups.items():
        yield _entry_fields(entry) | {"task": task}, own


def _estimate(task: Task, values: Iterable[float]) -> Estimate:
    """Exploitabilities lie on a log axis, so theirs is the geometric mean."""
    if not task.exact:
        return mean_estimate(list(values))
    logs = mean_estimate([np.log(max(value, _LEAST_EXPLOITABILITY)) for value in values])
    return {"value": float(np.exp(logs["value"])), "ci95": logs["ci95"] and np.exp(logs["ci95"]).tolist()}


def _figures(task: Task, runs: Runs) -> JsonObject:
    values = [run["value"] for run in runs]
    return {
        "runs": len(runs),
        **_estimate(task, values),
        "score": None if task.exact else mean_estimate([score(task, value) for value in values]),
        "against": {rival: mean_estimate([run["against"][rival] for run in runs]) for rival in task.rivals},
        **steps_taken(runs, runs[0]["budget"]),
    }


def _track_scores(
    track: str, groups: list[tuple[JsonObject, Runs]], tasks: Sequence[Task]
) -> Iterator[JsonObject]:
    """For each entry that has all of the track's tasks that were asked for, and kept the budget."""
    names = [task.name for task in tasks if task.track == track and not task.exact]
    by_entry = defaultdict(list)
    for key, runs in groups:
        if key["task"] in names and not steps_taken(runs, runs[0]["budget"])["over_budget"]:
            by_entry[entry_of(key)].append(
                np.array([score(TASKS[key["task"]], run["value"]) for run in runs])
            )
    for entry, strata in by_entry.items():
        if len(strata) == len(names):
            yield _entry_fields(entry) | {"track": track, "tasks": names} | iqm_estimate(strata)


def _curve(task: Task, runs: Runs) -> list[JsonObject]:
    (values,) = along_curve([runs], "value")
    return [
        {"steps": steps} | _estimate(task, own)
        for steps, own in zip(curve_steps([runs]), values, strict=True)
    ]


def _described(task: Task) -> JsonObject:
    return {
        "name": task.name,
        "track": task.track,
        "rules": asdict(task.rules),
        "memory": task.memory,
        "rivals": list(task.rivals),
        "games": None if task.exact else task.games,
        "unit": "exploitability" if task.exact else reward_unit(task.rules),
        "references": references(task),
        "best_known": None if task.exact else best_known(task),
    }

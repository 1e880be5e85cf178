"""The track's report.json."""

from collections import defaultdict

import numpy as np

from ...reports.text import shell_words
from ...utils.jobs import Failure, JsonObject, Outcomes
from ...zoo import populations
from ..budgets import steps_taken
from ..report import Runs, failures_of, versions_of
from ..statistics import Estimate, mean_estimate
from ..suite2.report import finished_runs, notes_on
from ..suite2.tasks import ADAPTATION, OPEN, SUITE
from .plan import Plan
from .track import FIXED, MARKS, QUICK_SERIES, TOLD, UNSEEN, VERSION, references

REPORT_FORMAT = 1
HEADLINES = ("mean_return", "most_won", "difference")


def build_report(plan: Plan, outcomes: Outcomes) -> JsonObject:
    runs, skipped = finished_runs(plan, outcomes)
    measured = {
        name: record
        for name, job in plan.measured.items()
        if not isinstance(record := outcomes[job.place], Failure)
    }
    by_entry = defaultdict(list)
    for run in runs:
        by_entry[run["algorithm"], run["class"]].append(run)
    rows = [
        *(
            {"name": name, "kind": kind} | over_seeds(own, plan.steps)
            for (name, kind), own in by_entry.items()
        ),
        *({"name": name, "kind": "agent"} | _without_extras(record) for name, record in measured.items()),
        *reference_rows(),
    ]
    return {
        "format": REPORT_FORMAT,
        "suite": SUITE,
        "track": ADAPTATION,
        "track_version": VERSION,
        "population_version": populations.VERSION,
        "command": _command(plan),
        "steps": plan.steps,
        "seeds": list(plan.seeds),
        "versions": versions_of([*runs, *measured.values()]),
        "figures": list(map(with_gaps, rows)),
        "runs": list(map(_without_extras, runs)),
        "notes": list(notes_on(plan, runs)),
        "skipped": skipped,
        "failures": list(failures_of(plan.runs, plan.jobs(), outcomes)),
    }


def reference_rows() -> list[JsonObject]:
    """The best first."""
    rows = [
        {"name": name, "kind": "mark" if name in MARKS else "published"} | figures
        for name, figures in references().items()
    ]
    return sorted(rows, key=lambda row: -row["mean_return"]["value"])


def _without_extras(record: JsonObject) -> JsonObject:
    return {name: value for name, value in record.items() if name not in ("notes", "versions", "trials")}


def over_seeds(runs: Runs, budget: int) -> JsonObject:
    """The mean of each figure, with its interval over the seeds."""
    winners = [run["most_won_by"] for run in runs]
    return {
        "seeds": len(runs),
        **steps_taken(runs, budget),
        "series": runs[0]["series"],
        **{name: mean_estimate([run[name]["value"] for run in runs]) for name in HEADLINES},
        "most_won_by": max(winners, key=winners.count),
        "late": {name: mean_estimate([run["late"][name]["value"] for run in runs]) for name in UNSEEN},
        "by_hand": {
            name: np.mean([run["by_hand"][name] for run in runs], axis=0).tolist() for name in UNSEEN
        },
        "members": {
            member: float(np.mean([run["members"][member] for run in runs])) for member in runs[0]["members"]
        },
    }


def with_gaps(row: JsonObject) -> JsonObject:
    return row | {"gap_closed": {name: _gap_closed(row["late"][name], name) for name in UNSEEN}}


def _gap_closed(late: Estimate, population: str) -> Estimate:
    """0 at the lower mark and 1 at the upper. The marks are taken as exact, as they are frozen."""
    low, high = (references()[mark]["late"][population]["value"] for mark in (FIXED, TOLD))
    value, *ends = ((each - low) / (high - low) for each in (late["value"], *(late["ci95"] or ())))
    return {"value": value, "ci95": ends or None}


def _command(plan: Plan) -> str:
    words = ["scat", "benchmark", "--suite", str(SUITE), "--track", ADAPTATION]
    words += ["--quick"] * (plan.series == QUICK_SERIES)
    if plan.entrants:
        words += ["--agents", *(entrant.spec for entrant in plan.entrants)]
    if plan.agents_seed is not None or (plan.algorithms and not plan.entrants):
        words += ["--seed", str(plan.seeds[0])]
    if not plan.algorithms:
        return shell_words([*words, "--with-baselines"])
    words += ["--algorithms", *(algorithm.spec for algorithm in plan.algorithms), "--steps", str(plan.steps)]
    words += ["--seeds", str(len(plan.seeds))]
    words += ["--class", OPEN] * (plan.network_class == OPEN)
    return shell_words(words + (["--device", plan.device] if plan.device else []))

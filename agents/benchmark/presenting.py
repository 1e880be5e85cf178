"""A sweep's report for the terminal, the spreadsheet and the browser."""

from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

from scat_env.render.words import counted

from ..reports.files import csv_text, page_text
from ..reports.marks import Axis, heat
from ..reports.text import aligned, estimate_text, game_text
from ..utils.jobs import JsonObject
from .charts import Line, chart, pen_for
from .report import CLOCKS, OVERALL
from .suite import LADDER

_COLUMNS = (
    "figure",
    "algorithm",
    "task",
    "against",
    "seed",
    "runs",
    "value",
    "low",
    "high",
    "note",
    "steps",
    "over_budget",
)
_CURVE_COLUMNS = ("algorithm", "task", "steps", *CLOCKS, "value", "low", "high")
_ACROSS = {"steps": "steps", "seconds": "wall seconds", "cpu_seconds": "CPU seconds"}
_SHORT_BUDGET = 2_000_000  # steps


def summary(report: JsonObject) -> str:
    scores = _by(report["scores"], "algorithm", "task")
    rows = [["algorithm", "steps taken", "score (95% interval)", *(f"beats {rival}" for rival in LADDER)]]
    for name in _ranked(report):
        score = estimate_text(scores.get((name, OVERALL)), ".3f") + ", not ranked" * _over_budget(
            report, name
        )
        wins = [_wins_text(report, name, rival) for rival in LADDER]
        rows.append([name, _steps_text(report, name), score, *wins])
    heading = (
        f"suite {report['suite']}; budget: {report['steps']:,} steps a run; seeds: {len(report['seeds'])}"
    )
    notes = [f"NOTE: {note['algorithm']}: {note['note']}" for note in report["notes"]]
    failures = [f"FAILED: {failure['title']}: {failure['message']}" for failure in report["failures"]]
    return "\n".join([f"{heading}; random scores 0 and expert 1", aligned(rows), *notes, *failures])


def table(report: JsonObject) -> str:
    rows = [
        *({"figure": "iqm_score", **score} for score in report["scores"]),
        *({"figure": "probability_of_improvement", **chance} for chance in report["improvements"]),
        *({"figure": "mean_reward", "note": result["verdict"], **result} for result in report["results"]),
        *({"figure": "exploitability", **exact} for exact in report["exploitability"]),
        *({"figure": "run_score", **run, "value": run["score"], "against": None} for run in report["runs"]),
        *({"figure": "note", **note} for note in report["notes"]),
        *({"figure": "skipped", "note": skipped["reason"], **skipped} for skipped in report["skipped"]),
        *({"figure": "failure", "note": failure["message"], **failure} for failure in report["failures"]),
    ]
    return csv_text(report["format"], _COLUMNS, rows)


def curves_table(report: JsonObject) -> str:
    rows = (curve | point for curve in _timed_curves(report) for point in curve["points"])
    return csv_text(report["format"], _CURVE_COLUMNS, rows)


def page(report: JsonObject) -> str:
    pens = {name: pen_for(place) for place, name in enumerate(report["algorithms"])}
    overall = [score for score in report["scores"] if score["task"] == OVERALL]
    run_times = [timing["cpu_seconds"][-1] for timing in report["timing"] if timing["task"] != OVERALL]
    return page_text(
        "benchmark.html",
        title="Scat benchmark",
        report=report,
        names=_ranked(report),
        pens=pens,
        ladder=LADDER,
        overall=OVERALL,
        short=report["steps"] < _SHORT_BUDGET,
        cpu_seconds=fmean(run_times) if run_times else None,
        scores=_by(report["scores"], "algorithm", "task"),
        improvements=_by(report["improvements"], "algorithm", "against"),
        results=_by(report["results"], "algorithm", "task", "against"),
        exploitability=_by(report["exploitability"], "algorithm", "task"),
        skipped=_by(report["skipped"], "algorithm", "task"),
        wins={(name, rival): _wins_text(report, name, rival) for name in pens for rival in LADDER},
        steps={name: _steps_text(report, name) for name in pens},
        unranked=[name for name in pens if _over_budget(report, name)],
        axis=Axis(overall, 1),
        across=_ACROSS,
        charts={clock: dict(_charts(report, pens, clock)) for clock in _ACROSS},
        heat=heat,
        game_text=game_text,
    )


def _by(rows: Iterable[JsonObject], *columns: str) -> dict[tuple[Any, ...], JsonObject]:
    return {tuple(row[column] for column in columns): row for row in rows}


def _ranked(report: JsonObject) -> list[str]:
    overall = {score["algorithm"]: score["value"] for score in report["scores"] if score["task"] == OVERALL}

    def place(name: str) -> tuple[bool, float]:
        """Those far over the budget come last, in the order that they were named."""
        return (True, 0) if _over_budget(report, name) else (False, -overall.get(name, float("-inf")))

    return sorted(report["algorithms"], key=place)


def _over_budget(report: JsonObject, algorithm: str) -> bool:
    return any(run["over_budget"] for run in report["runs"] if run["algorithm"] == algorithm)


def _steps_text(report: JsonObject, algorithm: str) -> str:
    steps = [run["steps"] for run in report["runs"] if run["algorithm"] == algorithm]
    return " to ".join(f"{end:,}" for end in sorted({min(steps), max(steps)})) if steps else "-"


def _wins_text(report: JsonObject, algorithm: str, rival: str) -> str:
    own = [
        result
        for result in report["results"]
        if (result["algorithm"], result["against"]) == (algorithm, rival)
    ]
    verdicts = [result["verdict"] for result in own if result["ci95"]]
    return f"{verdicts.count('beats')} of {counted(len(verdicts), 'task', 'tasks')}" if verdicts else "-"


def _timed_curves(report: JsonObject) -> Iterator[JsonObject]:
    for curve, timing in zip(report["curves"], report["timing"], strict=True):
        points = enumerate(curve["points"])
        yield curve | {
            "points": [point | {clock: timing[clock][at] for clock in CLOCKS} for at, point in points]
        }


def _charts(report: JsonObject, pens: JsonObject, clock: str) -> Iterator[tuple[str, str]]:
    curves = list(_timed_curves(report))
    references = {task["name"]: task["references"] for task in report["tasks"]}
    for task in [OVERALL, *references] if len(references) > 1 else references:
        lines = [
            Line(pens[curve["algorithm"]], [point[clock] for point in curve["points"]], curve["points"])
            for curve in curves
            if curve["task"] == task
        ]
        if lines:
            levels = (
                {"expert": 1}
                if task == OVERALL
                else {name: references[task][name]["score"] for name in LADDER[1:]}
            )
            yield task, chart(lines, levels, _ACROSS[clock])

"""A tournament's report for the terminal, the spreadsheet and the browser."""

import functools

from ...reports.files import csv_text, page_text
from ...reports.marks import Axis, heat
from ...reports.text import aligned, estimate_text, game_text
from ...utils.jobs import JsonObject
from .report import cross_table

_COLUMNS = ("figure", "agent", "against", "games", "seed", "value", "low", "high", "note")
_MOST_CYCLES_TOLD = 5


def summary(report: JsonObject) -> str:
    names, cells = _ranked(report), cross_table(report)
    rated = {rating["agent"]: rating for rating in report["ratings"]}
    rows = [["", "agent", "rating (95% interval)", *(f"v {place}" for place in range(1, len(names) + 1))]]
    for place, name in enumerate(names, 1):
        against = [
            f"{cells[name, rival]['value']:+.3f}" if (name, rival) in cells else "-" for rival in names
        ]
        rows.append([str(place), name, estimate_text(rated.get(name)), *against])
    heading = f"{game_text(report['rules'])}; {report['games']:,} games a pairing; {report['unit']}"
    unrated = [f"Not rated, as pairings failed: {', '.join(report['unrated'])}."] if report["unrated"] else []
    return "\n".join([heading, aligned(rows), *_remarks(report), *unrated])


def table(report: JsonObject) -> str:
    rows = [
        *({"figure": "rating", **rating} for rating in report["ratings"]),
        *({"figure": "mean_reward", **cell} for _, cell in sorted(cross_table(report).items())),
        *({"figure": "cycle", "note": _cycle_text(cycle)} for cycle in report["cycles"]),
        *(
            {"figure": "upset", "agent": each["winner"], "against": each["loser"]}
            for each in report["upsets"]
        ),
        *({"figure": "failure", "note": failure["message"], **failure} for failure in report["failures"]),
    ]
    return csv_text(report["format"], _COLUMNS, rows)


def page(report: JsonObject) -> str:
    largest = max((abs(result["value"]) for result in report["results"]), default=0)
    return page_text(
        "tournament.html",
        title="Scat tournament",
        report=report,
        game=game_text(report["rules"]),
        names=_ranked(report),
        cells=cross_table(report),
        remarks=_remarks(report),
        axis=Axis(report["ratings"], 0),
        heat=functools.partial(heat, largest=largest),
    )


def _ranked(report: JsonObject) -> list[str]:
    ranked = [rating["agent"] for rating in report["ratings"]]
    return ranked + [agent["name"] for agent in report["agents"] if agent["name"] not in ranked]


def _cycle_text(cycle: list[str]) -> str:
    return f"{cycle[0]} beats " + ", which beats ".join([*cycle[1:], cycle[0]])


def _remarks(report: JsonObject) -> list[str]:
    remarks = []
    if report["cycles"]:
        told = "; ".join(map(_cycle_text, report["cycles"][:_MOST_CYCLES_TOLD]))
        untold = len(report["cycles"]) - _MOST_CYCLES_TOLD
        more = f"; and report.json lists {untold} more" if untold > 0 else ""
        remarks.append(f"The results are not transitive, so no ranking fits them: {told}{more}.")
    elif len(report["ratings"]) > 2:
        remarks.append("The clear wins are transitive: they form no cycle.")
    if report["upsets"]:
        told = "; ".join(f"{upset['winner']} beats {upset['loser']}" for upset in report["upsets"])
        remarks.append(f"Against the order of the ratings: {told}.")
    return remarks

"""A table for each track and class, laid out once for the terminal, the page and the paper."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from ...utils.jobs import JsonObject
from .figures import entry_of
from .tasks import CLASSES, EQUILIBRIUM, NEVER_KNOCKS, TRACKS

PUBLISHED = " (published)"


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[JsonObject | str]  # for each task an estimate, or the word for why there is none
    score: JsonObject | None = None
    steps: int = 0  # the most that one of its runs took
    seeds: str = ""
    over_budget: bool = False


@dataclass(frozen=True)
class Table:
    track: str
    network_class: str
    tasks: list[JsonObject]
    rows: list[Row]
    references: list[Row]

    @property
    def exact(self) -> bool:
        return self.track == EQUILIBRIUM

    @property
    def style(self) -> str:
        return ".4f" if self.exact else "+.3f"

    @property
    def title(self) -> str:
        return f"{self.track}, {self.network_class} class"

    @property
    def measure(self) -> str:
        if self.exact:
            return "exact exploitability in lives a hand; lower is better"
        return "mean reward against the task's rivals; higher is better"


def label_of(row: JsonObject) -> str:
    """A name that would pass for a published baseline's is put in quotes."""
    name = row["algorithm"]
    return (f'"{name}"' if PUBLISHED.strip() in name else name) + PUBLISHED * row["published"]


def reference_label(spec: str) -> str:
    return "never knocks" if spec == NEVER_KNOCKS else spec


def tables_of(report: JsonObject) -> Iterator[Table]:
    for network_class in CLASSES:
        for track in TRACKS:
            tasks = [task for task in report["tasks"] if task["track"] == track]
            if rows := _rows(report, track, network_class, [task["name"] for task in tasks]):
                yield Table(track, network_class, tasks, rows, _references(tasks))


def _rows(report: JsonObject, track: str, network_class: str, names: list[str]) -> list[Row]:
    by_entry: dict[tuple[str, str, bool], JsonObject] = {}
    for figure in report["figures"]:
        if figure["class"] == network_class and figure["task"] in names:
            by_entry.setdefault(entry_of(figure), {})[figure["task"]] = figure
    scores = {entry_of(score): score for score in report["tracks"] if score["track"] == track}
    skipped = {(each["algorithm"], each["task"]) for each in report["skipped"]}
    rows = []
    for entry, figures in by_entry.items():
        own = list(figures.values())
        counts = sorted({figure["runs"] for figure in own})
        rows.append(
            Row(
                label_of(own[0]),
                [figures.get(name, "skipped" if (entry[0], name) in skipped else "-") for name in names],
                scores.get(entry),
                max(figure["steps"] for figure in own),
                " to ".join(map(str, dict.fromkeys((counts[0], counts[-1])))),
                any(figure["over_budget"] for figure in own),
            )
        )
    return sorted(rows, key=lambda row: _place(row, track))


def _place(row: Row, track: str) -> tuple[bool, int, float]:
    """The best first; then those that lack a task; and last those far over the budget."""
    values = [cell["value"] for cell in row.cells if not isinstance(cell, str)]
    # Exploitabilities count by their ratios, or the largest game alone would decide.
    merit = row.score["value"] if row.score else -math.prod(values) if track == EQUILIBRIUM else fmean(values)
    return row.over_budget, -len(values), -merit


def _references(tasks: list[JsonObject]) -> list[Row]:
    specs = dict.fromkeys(spec for task in tasks for spec in task["references"])
    return [
        Row(reference_label(spec), [task["references"].get(spec, "-") for task in tasks]) for spec in specs
    ]

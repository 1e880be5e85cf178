"""Writes suite 2's published runs and tuned settings into the manual. It trains and measures nothing."""

from collections.abc import Iterator
from typing import Any

from pages import publish, table

from scat_agents.benchmark.suite2.entries import baseline_settings
from scat_agents.benchmark.suite2.report import build_boards
from scat_agents.benchmark.suite2.tables import Row, Table, tables_of
from scat_agents.benchmark.suite2.tasks import BUDGETS, TRACKS
from scat_agents.reports.text import estimate_text

SHOWN = ("standard", "long")


def results_text() -> str:
    boards = {board["steps"]: board for board in build_boards([])}
    return "\n\n".join(
        f"**{own.title}, {budget} budget:** {own.measure}.\n\n{_results_table(own)}"
        for budget in SHOWN
        if BUDGETS[budget] in boards
        for own in tables_of(boards[BUDGETS[budget]])
    )


def _results_table(own: Table) -> str:
    scored = ["score"] * (not own.exact)

    def line(row: Row) -> list[str]:
        cells = [cell if isinstance(cell, str) else estimate_text(cell, own.style) for cell in row.cells]
        name = row.label.removesuffix(" (published)")
        return [f"`{name}`", *cells, *(estimate_text(row.score, ".2f") for _ in scored), row.seeds]

    header = ["algorithm", *(f"`{task['name']}`" for task in own.tasks), *scored, "seeds"]
    return table(header, map(line, own.rows))


def settings_text() -> str:
    return table(["track", "algorithm", "the best trial's settings"], _settings_rows())


def _settings_rows() -> Iterator[list[str]]:
    for track in TRACKS:
        for name, settings in baseline_settings().items():
            if track in settings:
                tuned = settings[track]["tuned"].items()
                shown = (f"`{key.rpartition('.')[2]}` {_rounded(value)}" for key, value in tuned)
                yield [f"`{track}`", f"`{name}`", ", ".join(shown) or "the untuned ones"]


def _rounded(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(map(_rounded, value))
    return f"{value:,}" if isinstance(value, int) else f"{value:.2g}"


if __name__ == "__main__":
    publish("benchmarking.md", "published", results_text())
    publish("baselines.md", "tuned", settings_text())

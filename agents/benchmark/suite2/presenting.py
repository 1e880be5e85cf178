"""Suite 2's report and scoreboard for the terminal, the spreadsheet and the browser."""

from collections.abc import Iterator
from pathlib import Path

from ...reports.files import csv_text, page_text, write_report
from ...reports.text import aligned, estimate_text, game_text
from ...utils.files import write_atomically
from ...utils.jobs import JsonObject
from ..charts import data_address
from .paper import figure_files, latex
from .results import RESULTS_FORMAT
from .tables import Row, Table, tables_of
from .tasks import CLASSES, OPEN, PLAIN, SUITE, budget_text

_KEY = ("algorithm", "class", "published", "task")
_COLUMNS = ("figure", *_KEY, "track", "against", "seed", "runs", "value", "low", "high", "note", "steps")
_FIGURE_NAMES = {PLAIN: "figure", OPEN: "figure-open"}


def write_folder(folder: Path, report: JsonObject) -> None:
    figures = {name: figure_files(report, name) for name in CLASSES}
    page = _page("suite2.html", "Scat benchmark", report=report, board=_board(report, figures))
    write_report(folder, report, _csv(report), page)
    points = (curve | point for curve in report["curves"] for point in curve["points"])
    curves = csv_text(RESULTS_FORMAT, (*_KEY, "steps", "value", "low", "high"), points)
    write_atomically(folder / "curves.csv", curves)
    write_atomically(folder / "table.tex", latex(report))
    for network_class, name in _FIGURE_NAMES.items():
        for suffix in ("pdf", "svg"):
            if figures[network_class]:
                write_atomically(folder / f"{name}.{suffix}", figures[network_class][suffix])
            else:  # one from an earlier command would pass for this one's
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)


def scoreboard_page(boards: list[JsonObject]) -> str:
    shown = [_board(board, {name: figure_files(board, name) for name in CLASSES}) for board in boards]
    return _page("scoreboard.html", "Scat scoreboard", report={"format": RESULTS_FORMAT}, boards=shown)


def summary(report: JsonObject) -> str:
    parts = [f"suite {SUITE}; {budget_text(report['steps'])}; intervals are 95%"]
    parts += [f"{table.title}: {table.measure}\n{_text(table)}" for table in tables_of(report)]
    return "\n\n".join(filter(None, [*parts, remarks(report)]))


def remarks(report: JsonObject) -> str:
    lines = [
        *(f"SKIPPED: {line}" for line in skip_lines(report)),
        *(f"NOTE: {line}" for line in note_lines(report)),
        *(f"FAILED: {failure['title']}: {failure['message']}" for failure in report["failures"]),
    ]
    return "\n".join(lines)


def _text(table: Table) -> str:
    scored = ["score"] * (not table.exact)

    def line(row: Row) -> list[str]:
        cells = [cell if isinstance(cell, str) else estimate_text(cell, table.style) for cell in row.cells]
        steps = f"{row.steps:,}" + ", not ranked" * row.over_budget if row.seeds else ""
        return [row.label, *cells, *(estimate_text(row.score, ".2f") for _ in scored), row.seeds, steps]

    head = ["algorithm", *(task["name"] for task in table.tasks), *scored, "seeds", "steps taken"]
    return aligned([head, *map(line, [*table.rows, *table.references])])


def note_lines(report: JsonObject) -> list[str]:
    return [": ".join(filter(None, (note["algorithm"], note["note"]))) for note in report["notes"]]


def skip_lines(report: JsonObject) -> list[str]:
    tasks: dict[tuple[str, str], list[str]] = {}
    for each in report["skipped"]:
        tasks.setdefault((each["algorithm"], each["reason"]), []).append(each["task"])
    return [f"{name} on {', '.join(own)}: {reason}" for (name, reason), own in tasks.items()]


def _board(report: JsonObject, figures: dict[str, dict[str, bytes]]) -> JsonObject:
    return {
        "budget": budget_text(report["steps"]),
        "tasks": report["tasks"],
        "tables": list(tables_of(report)),
        "pictures": {name: data_address(files["svg"]) for name, files in figures.items() if files},
        "notes": note_lines(report),
        "skips": skip_lines(report),
    }


def _page(template: str, title: str, **values: object) -> str:
    return page_text(template, title=title, suite=SUITE, game_text=game_text, **values)


def _csv(report: JsonObject) -> str:
    rows = [
        *(row for figure in report["figures"] for row in _figure_rows(figure)),
        *({"figure": "track_score", **score} for score in report["tracks"]),
        *({"figure": "run", **run, "published": False, "against": None} for run in report["runs"]),
        *({"figure": "note", **note} for note in report["notes"]),
        *({"figure": "skipped", "note": skipped["reason"], **skipped} for skipped in report["skipped"]),
        *({"figure": "failure", "note": failure["message"], **failure} for failure in report["failures"]),
    ]
    return csv_text(RESULTS_FORMAT, _COLUMNS, rows)


def _figure_rows(figure: JsonObject) -> Iterator[JsonObject]:
    row = figure | {"against": None, "note": "over budget" if figure["over_budget"] else None}
    yield row | {"figure": "mean_reward" if figure["score"] else "exploitability"}
    if figure["score"]:
        yield row | {"figure": "score"} | figure["score"]
    for rival, reward in figure["against"].items():
        yield row | {"figure": "mean_reward", "against": rival} | reward

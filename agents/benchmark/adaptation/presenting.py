"""The track's report for the terminal, the spreadsheet and the browser."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...reports.files import csv_text, page_text, write_report
from ...reports.text import aligned, estimate_text
from ...utils.files import write_atomically
from ...utils.jobs import JsonObject
from ..charts import data_address, pen_for, styled, svg_of
from ..suite2.presenting import note_lines, remarks, skip_lines
from .report import HEADLINES, REPORT_FORMAT
from .track import EARLY_HANDS, FIXED, HANDS, NEW, TEST, TOLD, UNSEEN, VERSION

_LATE = f"hands {EARLY_HANDS + 1} to {HANDS}"
_TITLES = {TEST: "the test families", NEW: "new members of the training families"}
_COLUMNS = ("figure", "name", "kind", "against", "hand", "series", "seeds", "value", "low", "high", "note")
_GROUP = 5  # hands for each point of a curve, as one alone is too noisy to read
_LONGEST_LABEL = 40


def label_of(row: JsonObject) -> str:
    if "seeds" not in row:
        return row["name"] + " (published)" * (row["kind"] == "published")
    seeds = f"{row['seeds']} seed" + "s" * (row["seeds"] > 1)
    return f"{row['name']} ({row['kind']}, {seeds} of {row['steps']:,} steps)"


def tables_of(rows: Sequence[JsonObject]) -> dict[str, list[list[str]]]:
    """By title, the head and the rows."""
    whole = [["agent", "mean return", "most won by a member", "difference", "that member", "series each"]]
    late = [["agent", *(text for name in UNSEEN for text in (f"population:{name}", "gap closed"))]]
    for row in rows:
        figures = (estimate_text(row.get(name)) for name in HEADLINES)
        whole.append([label_of(row), *figures, row.get("most_won_by", "-"), f"{row['series']:,}"])
        late.append([label_of(row)])
        for name in UNSEEN:
            late[-1] += [estimate_text(row["late"][name]), estimate_text(row["gap_closed"][name], ".2f")]
    return {
        "The whole series against population:test, in lives a hand": whole,
        f"{_LATE.capitalize()}, in lives a hand and as a share of the gap between the marks": late,
    }


def summary(report: JsonObject) -> str:
    parts = [f"the adaptation track, version {VERSION}: series of {HANDS} hands; intervals are 95%"]
    parts += [f"{title}\n{aligned(rows)}" for title, rows in tables_of(report["figures"]).items()]
    return "\n\n".join(filter(None, [*parts, remarks(report)]))


def write_folder(folder: Path, report: JsonObject) -> None:
    pdf = io.BytesIO()
    with styled():
        figure = figure_of(report["figures"])
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        svg = svg_of(figure)
    page = page_text(
        "adaptation.html",
        title="Scat benchmark: adaptation",
        report=report,
        tables=tables_of(report["figures"]),
        picture=data_address(svg),
        remarks=[*skip_lines(report), *note_lines(report)],
    )
    write_report(folder, report, csv_text(REPORT_FORMAT, _COLUMNS, _csv_rows(report)), page)
    write_atomically(folder / "figure.svg", svg)
    write_atomically(folder / "figure.pdf", pdf.getvalue())


def figure_of(rows: Sequence[JsonObject]) -> Figure:
    """The return by hand number, with the gap between the marks shaded."""
    figure = Figure(figsize=(7.2, 3.0 + 0.11 * len(rows)), layout="constrained")
    hands = np.arange(1, HANDS + 1).reshape(-1, _GROUP).mean(axis=1)
    marks = {row["name"]: row for row in rows if row["kind"] == "mark"}
    for axes, name in zip(figure.subplots(1, len(UNSEEN)), UNSEEN, strict=True):
        low, high = (_grouped(marks[mark], name) for mark in (FIXED, TOLD))
        axes.fill_between(hands, low, high, color="#dfe3e8", label="between the marks")
        for place, row in enumerate(row for row in rows if row["kind"] != "mark"):
            colour, stroke = pen_for(place)
            text = row["name"][:_LONGEST_LABEL] + " (published)" * (row["kind"] == "published")
            label = " " + text.replace("$", r"\$")  # a leading _ would hide it
            axes.plot(hands, _grouped(row, name), color=colour, linestyle=stroke, marker=".", label=label)
        axes.set(title=_TITLES[name], xlabel="hand", ylabel="lives a hand", xlim=(0, HANDS))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def _grouped(row: JsonObject, population: str) -> list[float]:
    return np.reshape(row["by_hand"][population], (-1, _GROUP)).mean(axis=1).tolist()


def _csv_rows(report: JsonObject) -> Iterator[JsonObject]:
    for row in report["figures"]:
        for name in (name for name in HEADLINES if name in row):
            against = row["most_won_by"] if name == "most_won" else f"population:{TEST}"
            yield row | row[name] | {"figure": name, "against": against}
        for name in UNSEEN:
            own = row | {"against": f"population:{name}"}
            yield from (own | row[figure][name] | {"figure": figure} for figure in ("late", "gap_closed"))
            for hand, value in enumerate(row["by_hand"][name], 1):
                yield own | {"figure": "by_hand", "hand": hand, "value": value}
        for member, value in row["members"].items():
            yield row | {"figure": "member", "against": member, "value": value}
    yield from ({"figure": "note", "note": line} for line in remarks(report).splitlines())

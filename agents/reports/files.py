"""A report as JSON, as CSV and as a page."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from ..utils.files import write_atomically
from .text import estimate_text, interval_text, printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_report(folder: Path, report: Mapping[str, Any], table: str, page: str) -> None:
    write_atomically(folder / "report.json", json.dumps(report, indent=1, allow_nan=False) + "\n")
    write_atomically(folder / "report.csv", table)
    write_atomically(folder / "report.html", page)


def csv_text(version: int, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """A row's `ci95` fills the columns `low` and `high`."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["format", *columns])
    for row in rows:
        low, high = row.get("ci95") or (None, None)
        cells = {**row, "low": low, "high": high}
        writer.writerow([version, *(_inert(cells.get(column)) for column in columns)])
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that looks like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def page_text(template: str, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(estimate=estimate_text, interval=interval_text, printable=printable, kind=str)
    return pages.get_template(template).render(
        values, page={"title": values["title"], "format": values["report"]["format"]}
    )

"""An estimate, and a table of figures that renders as text, CSV, Markdown and LaTeX. `Page` gives HTML."""

import csv
import io
import itertools
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from .text import printable, tex_text

_FORMULA_STARTS = ("=", "+", "-", "@")
_MOST_NAMED_COLUMNS = 8  # a wider cross table numbers its columns
_PRINTED_AT_ONCE = 10  # columns of a cross table
_LATEX_LINE = 16  # letters


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, if it has one. `f"{estimate:+.3f}"` gives both."""

    value: float
    ci95: tuple[float, float] | None = None

    @classmethod
    def of(cls, value: float, ends: Sequence[float | None] | None) -> Self:
        """From any numbers. Ends of `None` or `(None, None)` give no interval."""
        low, high = (None, None) if ends is None else ends
        return cls(float(value), None if low is None or high is None else (float(low), float(high)))

    @property
    def excludes_zero(self) -> bool:
        return self.ci95 is not None and (self.ci95[0] > 0 or self.ci95[1] < 0)

    def interval_text(self, style: str) -> str:
        return " to ".join(format(end, style) for end in self.ci95 or ())

    def __format__(self, style: str) -> str:
        return f"{self.value:{style}}" + (f" ({self.interval_text(style)})" if self.ci95 else "")


Cell = Estimate | float | str | None


@dataclass(frozen=True)
class Column:
    """`style` is the format of its numbers; without one it holds words. A page draws `bars` beside them."""

    title: str
    style: str = ""
    bars: bool = False

    def text(self, cell: Cell) -> str:
        if cell is None:
            return "-"
        return printable(cell) if isinstance(cell, str) else format(cell, self.style)


@dataclass(frozen=True)
class Table:
    """Rows with a cell for each column. The first cell names its row.

    `references` are further rows, set apart below. `heat` colours each estimate by its sign and size.
    """

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    references: Sequence[Sequence[Cell]] = ()
    heat: bool = False

    @classmethod
    def cross(cls, names: Sequence[str], cells: Mapping[tuple[str, str], Cell], title: str = "") -> Self:
        """What each name gets against each other, from `cells[row, column]`. Rows are numbered from 1."""
        named = len(names) <= _MOST_NAMED_COLUMNS
        labels = [f"{place}. {name}" for place, name in enumerate(names, 1)]
        heads = labels if named else [str(place) for place in range(1, len(names) + 1)]
        rows = [
            [label, *("" if rival == name else cells.get((name, rival)) for rival in names)]
            for label, name in zip(labels, names, strict=True)
        ]
        return cls([Column(""), *(Column(head, "+.3f") for head in heads)], rows, title, heat=True)

    @property
    def dense(self) -> bool:
        """Whether it is a cross table too wide to show its intervals."""
        return self.heat and len(self.columns) > _MOST_NAMED_COLUMNS + 1

    def text(self) -> str:
        """Aligned for a terminal. A cross table leaves its intervals out, and is printed in strips."""
        rows = [[_without_interval(cell) if self.heat else cell for cell in row] for row in self._all_rows]
        columns = [
            _aligned(column, [row[place] for row in rows]) for place, column in enumerate(self.columns)
        ]
        at_once = _PRINTED_AT_ONCE if self.heat else len(columns)
        strips = (
            [columns[0], *columns[start : start + at_once]]
            for start in range(1, max(len(columns), 2), at_once)
        )
        body = "\n\n".join(
            "\n".join("  ".join(line).rstrip() for line in zip(*strip, strict=True)) for strip in strips
        )
        return f"{printable(self.title)}\n{body}" if self.title else body

    def csv(self, version: int) -> str:
        """Unrounded, after a `format` column that holds `version`.

        A column titled `value` is followed by `low` and `high`. Any other, `x`, that holds estimates is
        followed by `x_low` and `x_high`.
        """
        rows, head, spread = self._all_rows, ["format"], []
        for place, title in enumerate(column.title for column in self.columns):
            spread.append(title == "value" or any(isinstance(row[place], Estimate) for row in rows))
            ends = ["low", "high"] if title == "value" else [f"{title}_low", f"{title}_high"]
            head += [title, *(ends if spread[-1] else ())]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(_inert, head))
        for row in rows:
            fields = (_csv_fields(cell, wide) for cell, wide in zip(row, spread, strict=True))
            writer.writerow([version, *itertools.chain.from_iterable(fields)])
        return text.getvalue()

    def markdown(self) -> str:
        """For the manual."""
        head = [printable(column.title) for column in self.columns]
        body = [list(map(Column.text, self.columns, row)) for row in self._all_rows]
        lines = [[re.sub(r"([\\|<*`\[])", r"\\\1", cell) for cell in row] for row in [head, *body]]
        lines.insert(1, ["---"] * len(head))
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def latex(self) -> str:
        """A float for `booktabs` and `graphicx`, with each interval under its figure, to fit one column."""
        label = "-".join(re.findall(r"[a-z0-9]+", self.title.partition(":")[0].lower()))
        sides = "".join("r" if column.style else "l" for column in self.columns)
        lines = [
            r"\begin{table}[tp]",
            r"\centering\small",
            rf"\caption{{{tex_text(self.title)}}}",
            rf"\label{{tab:{label}}}",
            r"\smallskip",
            r"\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% only if it is too wide",
            rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}",
            r"\toprule",
            self._latex_row([column.title for column in self.columns]),
        ]
        for rows in filter(None, (self.rows, self.references)):
            lines += [r"\midrule", "\n\\addlinespace[2pt]\n".join(map(self._latex_row, rows))]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}"])

    def estimates(self, place: int | None = None) -> Iterator[Estimate]:
        """Those of one column, or of all."""
        cells = (cell for row in self._all_rows for cell in (row if place is None else [row[place]]))
        return (cell for cell in cells if isinstance(cell, Estimate))

    @property
    def _all_rows(self) -> list[Sequence[Cell]]:
        return [*self.rows, *self.references]

    def _latex_row(self, row: Sequence[Cell]) -> str:
        lines = itertools.zip_longest(*map(_latex_lines, self.columns, row), fillvalue="")
        return " \\\\[-2pt]\n".join(map(" & ".join, lines)) + r" \\"


def _without_interval(cell: Cell) -> Cell:
    return cell.value if isinstance(cell, Estimate) else cell


def _aligned(column: Column, cells: Sequence[Cell]) -> list[str]:
    texts = [printable(column.title), *map(column.text, cells)]
    width = max(map(len, texts))
    to_the_right = column.style and not any(isinstance(cell, Estimate) for cell in cells)
    return [text.rjust(width) if to_the_right else text.ljust(width) for text in texts]


def _csv_fields(cell: Cell, with_interval: bool) -> list[Cell]:
    ends = cell.ci95 if isinstance(cell, Estimate) else None
    return [_inert(_without_interval(cell)), *((ends or (None, None)) if with_interval else ())]


def _inert(cell: Cell) -> Cell:
    """A spreadsheet runs text that looks like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _latex_lines(column: Column, cell: Cell) -> list[str]:
    if cell is None:
        return ["--"]
    if isinstance(cell, str):
        return [tex_text(line) for line in textwrap.wrap(printable(cell), _LATEX_LINE)] or [""]
    if not isinstance(cell, Estimate):
        return [tex_text(format(cell, column.style))]
    value, *ends = (
        format(each, column.style).replace("%", r"\%") for each in (cell.value, *(cell.ci95 or ()))
    )
    return [f"${value}$", *([rf"{{\scriptsize $[{', '.join(ends)}]$}}"] if ends else ())]

"""A report as headings, notes, tables and pictures, for a terminal, a browser and a paper."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import jinja2

from .table import Estimate, Table
from .text import printable

_GAIN, _LOSS = "42 120 214", "230 110 40"  # blue and orange, which colour-blind readers tell apart
_DEEPEST = 0.7  # black text stays legible
_MARGIN = 0.04


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    """A paragraph. A `notice` and a `failure` stand out on the page, and `help` is on the page alone."""

    text: str
    kind: Literal["plain", "notice", "failure", "help"] = "plain"


@dataclass(frozen=True)
class Picture:
    svg: bytes
    description: str

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


Block = Heading | Note | Table | Picture


@dataclass(frozen=True)
class Page:
    """`format` is the version of the report's files."""

    title: str
    format: int
    blocks: Sequence[Block]

    def text(self) -> str:
        """The tables and notes, for a terminal."""
        parts = []
        for block in self.blocks:
            if isinstance(block, Table):
                parts.append(f"\n{block.text()}\n")
            elif isinstance(block, Note) and block.kind != "help":
                parts.append(printable(block.text))
        return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")

    def html(self, template: str = "page.html", **values: object) -> str:
        """One page that needs no other file. A `template` in this folder may extend ours, with `values`."""
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters.update(printable=printable, kind=lambda value: type(value).__name__)
        return templates.get_template(template).render(page=self, heat=_heat, bar=_bar, **values)

    def latex(self) -> str:
        tables = [block.latex() for block in self.blocks if isinstance(block, Table)]
        return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *tables]) + "\n"


def _heat(table: Table, cell: Estimate) -> str:
    """A CSS colour. The square root keeps close contests visible beside lopsided ones."""
    largest = max(abs(each.value) for each in table.estimates())
    depth = _DEEPEST * (abs(cell.value) / largest) ** 0.5 if largest else 0
    return f"rgb({_GAIN if cell.value > 0 else _LOSS} / {depth:.2f})"


def _bar(table: Table, place: int, cell: Estimate) -> list[float]:
    """Where zero, the value and the interval's ends lie, in percent of an axis that spans the column."""
    spanned = [0, *(end for each in table.estimates(place) for end in (each.value, *(each.ci95 or ())))]
    span = max(spanned) - min(spanned) or 1.0
    start, length = min(spanned) - _MARGIN * span, (1 + 2 * _MARGIN) * span
    points = (0, cell.value, *(cell.ci95 or (cell.value, cell.value)))
    return [round(100 * (point - start) / length, 2) for point in points]

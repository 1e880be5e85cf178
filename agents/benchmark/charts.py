"""Learning curves as pictures."""

import base64
import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ..utils.jobs import JsonObject

Stroke = Literal["solid", "dashed", "dotted"]  # as both matplotlib and CSS call them

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#8c6d31")
_STROKES: tuple[Stroke, ...] = ("solid", "dashed", "dotted")
_GREY = "#6b7480"
# A fixed salt makes the same curves the same bytes. Publishers refuse matplotlib's usual Type 3 fonts.
_STYLE = {
    "svg.hashsalt": "scat",
    "svg.fonttype": "none",
    "font.size": 9,
    "font.family": "sans-serif",
    "pdf.fonttype": 42,
}


class Pen(NamedTuple):
    colour: str
    stroke: Stroke


class Line(NamedTuple):
    pen: Pen
    places: Sequence[float]
    points: Sequence[JsonObject]


def pen_for(place: int) -> Pen:
    lap, colour = divmod(place, len(_COLOURS))
    return Pen(_COLOURS[colour], _STROKES[lap % len(_STROKES)])


def chart(lines: Sequence[Line], levels: Mapping[str, float], across: str) -> str:
    """An SVG as a data address. `levels` are the scores of scripted agents."""
    with styled():
        figure = Figure(figsize=(3.5, 2.5))
        draw(figure.add_axes((0.12, 0.18, 0.73, 0.79)), lines, levels, across)
        return data_address(svg_of(figure))


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


def draw(axes: Axes, lines: Sequence[Line], levels: Mapping[str, float], across: str) -> None:
    for pen, places, points in lines:
        values = [point["value"] for point in points]
        axes.plot(places, values, color=pen.colour, linestyle=pen.stroke, marker=".", markersize=3)
        if points[0]["ci95"]:
            lows, highs = zip(*(point["ci95"] for point in points), strict=True)
            axes.fill_between(places, lows, highs, color=pen.colour, alpha=0.15, linewidth=0)
    for name, level in levels.items():
        axes.axhline(level, color=_GREY, linewidth=0.7, linestyle=(0, (4, 3)), zorder=1)
        axes.text(1.01, level, name, color=_GREY, va="center", transform=axes.get_yaxis_transform())
    axes.set(xlabel=across, xlim=(0, None))
    axes.locator_params(nbins=5)
    if axes.get_xlim()[1] >= 1_000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def svg_of(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return picture.getvalue()


def data_address(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

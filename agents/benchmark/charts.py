"""A comparison's curves as a figure, as wide as a paper's page."""

import colorsys
import io
import math
import textwrap
import zlib
from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FormatStrFormatter, LogLocator, NullFormatter

from ..evaluation.report import reward_unit
from .adaptation import HANDS, MARKS, NEW, TEST, UNSEEN, Adaptation, references
from .algorithms import baselines
from .figures import Comparison, Curve, Entry
from .suite import ADAPTATION, AGENT, ZERO, Task

_PAGE_WIDTH, _PANEL_HEIGHT = 7.2, 2.1  # inches
_COLUMNS, _LEGEND_COLUMNS = 3, 4
_LEGEND_LINE, _LEGEND_LINES = 45, 6
_HANDS_A_POINT = 5  # one alone is too noisy to read
_POPULATIONS = {TEST: "the test families", NEW: "new members"}
_GREY, _PALE = "#6b7480", "#dfe3e8"
# For the baselines, in the order of baselines.toml. The first seven suit colour-blind readers.
_COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
    "#000000",
    "#8c6d31",
    "#7b3294",
    "#999933",
    "#882255",
]
_MARKERS = "os^vDPX"
# A fixed salt makes the same curves the same bytes. Publishers refuse matplotlib's usual Type 3 fonts.
_STYLE: Any = {"svg.hashsalt": "scat", "svg.fonttype": "none", "font.size": 9, "pdf.fonttype": 42}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def chart(comparison: Comparison, network_class: str, suffixes: Iterable[str]) -> dict[str, bytes]:
    """One class's curves, a panel for each task, as a file for each suffix, such as `svg` or `pdf`."""
    files = {suffix: io.BytesIO() for suffix in suffixes}
    with matplotlib.rc_context(_STYLE):
        figure = figure_of(comparison, network_class)
        for suffix, file in files.items():
            figure.savefig(file, format=suffix, metadata=_UNDATED.get(suffix), dpi=130)
    return {suffix: file.getvalue() for suffix, file in files.items()}


def figure_of(comparison: Comparison, network_class: str) -> Figure:
    """Ready agents and the adaptation track's references are drawn in every class's figure."""
    curves = [curve for curve in comparison.curves if curve.network_class == network_class]
    tasks = [task for task in comparison.tasks if any(curve.task == task.name for curve in curves)]
    series = {
        each.entry: each.adaptation
        for each in comparison.figures
        if each.adaptation and each.network_class in (network_class, AGENT)
    }
    if any(task.track == ADAPTATION for task in comparison.tasks):
        series |= {Entry(name, AGENT, True): own for name, own in references().items() if name not in MARKS}
    populations = UNSEEN if series else ()
    count = len(tasks) + len(populations)
    columns = max(min(count, _COLUMNS), 2)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(_PAGE_WIDTH, _PANEL_HEIGHT), layout="constrained")
    panels = (figure.add_subplot(rows, columns, number + 1) for number in range(count))
    for task in tasks:
        _learning_curves(next(panels), task, [curve for curve in curves if curve.task == task.name])
    for population in populations:
        _returns_by_hand(next(panels), population, series)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    legend = _legend(figure, list(dict.fromkeys([*(curve.entry for curve in curves), *series])))
    figure.set_figheight(rows * _PANEL_HEIGHT + legend / figure.dpi)
    return figure


def look_of(entry: Entry) -> dict[str, Any]:
    """Keywords for a line. The colour and marker follow from the name alone, so every report has the same."""
    known, number = list(baselines())[: len(_COLOURS)], zlib.crc32(entry.algorithm.encode())
    colour: Any = colorsys.hsv_to_rgb(number % 360 / 360, 0.85, 0.55 + number // 360 % 3 * 0.15)
    if entry.algorithm in known:
        number = known.index(entry.algorithm)
        colour = _COLOURS[number]
    return {
        "color": colour,
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 3.5,
        "markeredgewidth": 0,
        "linestyle": "dashed" if entry.published else "solid",
        "linewidth": 1.1,
        "zorder": 2 if entry.published else 3,
    }


def _learning_curves(axes: Axes, task: Task, curves: list[Curve]) -> None:
    for curve in curves:
        look, steps = look_of(curve.entry), [point.steps for point in curve.points]
        axes.plot(steps, [point.value for point in curve.points], **look)
        ends = np.array([point.ci95 or (point.value, point.value) for point in curve.points])
        axes.fill_between(steps, ends[:, 0], ends[:, 1], color=look["color"], alpha=0.15, linewidth=0)
    for name in (ZERO, task.best_reference):
        if name in task.references:
            level, across = task.references[name].value, axes.get_yaxis_transform()
            axes.axhline(level, color=_GREY, linewidth=0.7, linestyle="dotted", zorder=1)
            axes.text(0.02, level, name, color=_GREY, va="bottom", fontsize=8, transform=across)
    unit = "exploitability" if task.exact else reward_unit(task.rules)
    axes.set(title=task.name, xlabel="steps", ylabel=unit, xlim=(0, None), ymargin=0.12)
    axes.locator_params(axis="x", nbins=3)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if task.exact:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.yaxis.set_minor_formatter(NullFormatter())


def _returns_by_hand(axes: Axes, population: str, series: dict[Entry, Adaptation]) -> None:
    """The gap between the marks is shaded."""

    def grouped(values: Iterable[float]) -> list[float]:
        return np.reshape(list(values), (-1, _HANDS_A_POINT)).mean(axis=1).tolist()

    hands = grouped(range(1, HANDS + 1))
    low, high = (grouped(references()[mark].by_hand[population]) for mark in MARKS)
    axes.fill_between(hands, low, high, color=_PALE)
    for entry, figures in series.items():
        axes.plot(hands, grouped(figures.by_hand[population]), **look_of(entry))
    axes.set(title=_POPULATIONS[population], xlabel="hand", ylabel="lives a hand", xlim=(0, HANDS))


def _legend(figure: Figure, entries: list[Entry]) -> float:
    """Adds it in as many columns as fit, and returns its height in pixels."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))

    def spelt(label: str) -> str:
        letters = (each if font.get_char_index(ord(each)) else ascii(each)[1:-1] for each in label)
        return textwrap.fill("".join(letters), _LEGEND_LINE, max_lines=_LEGEND_LINES)

    handles = [Line2D([], [], **look_of(entry)) for entry in entries]
    columns, blanks = _LEGEND_COLUMNS, [" "] * len(entries)  # a label that starts with _ would be left out
    while True:
        legend = figure.legend(
            handles, blanks, loc="outside lower center", ncols=columns, handlelength=3, frameon=False
        )
        for text, entry in zip(legend.get_texts(), entries, strict=True):
            text.set(text=spelt(entry.label), parse_math=False)  # a name may hold dollar signs
        if columns == 1 or legend.get_window_extent().width <= figure.bbox.width:
            return legend.get_window_extent().height
        legend.remove()
        columns -= 1

"""A figure and LaTeX tables to put in a paper."""

import io
import itertools
import math
import textwrap

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from ...utils.jobs import JsonObject
from ..charts import Line, Pen, draw, pen_for, styled, svg_of
from .tables import PUBLISHED, Row, Table, label_of, tables_of
from .tasks import SUITE, ZERO, budget_text

_PAGE_WIDTH, _PANEL_HEIGHT = 7.2, 2.1  # inches
_COLUMNS, _LEGEND_COLUMNS = 3, 4
_LEGEND_LINE, _TABLE_LINE, _LONGEST_NAME = 45, 16, 300  # letters
_MARKERS = "os^vDPX"  # one fewer than the colours, so that a colour comes back with another marker
_MARKER_SIZE = 3.5
_TEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after a row's end, LaTeX would read these two as its arguments
    "*": "{*}",
}
_NOT_IN_OT1 = "ÐÞðþ"  # of the letters from À to ÿ; OT1 is LaTeX's default font encoding


def figure_files(report: JsonObject, network_class: str) -> dict[str, bytes]:
    """One class's learning curves, a panel for each task, by suffix. Empty if the class has no runs."""
    curves = [curve for curve in report["curves"] if curve["class"] == network_class]
    if not curves:
        return {}
    pdf = io.BytesIO()
    with styled():
        figure = _figure(report, curves)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return {"pdf": pdf.getvalue(), "svg": svg_of(figure)}


def _figure(report: JsonObject, curves: list[JsonObject]) -> Figure:
    # Of the whole report, so that an algorithm looks the same in the figures of both classes.
    places = {label: place for place, label in enumerate(dict.fromkeys(map(label_of, report["curves"])))}
    tasks = [task for task in report["tasks"] if any(curve["task"] == task["name"] for curve in curves)]
    columns = max(min(len(tasks), _COLUMNS), 2)
    rows = math.ceil(len(tasks) / columns)
    figure = Figure(figsize=(_PAGE_WIDTH, _PANEL_HEIGHT), layout="constrained")
    for number, task in enumerate(tasks, 1):
        own = [curve for curve in curves if curve["task"] == task["name"]]
        _panel(figure.add_subplot(rows, columns, number), task, own, places)
    legend = _legend(figure, {label: places[label] for label in map(label_of, curves)})
    figure.set_figheight(rows * _PANEL_HEIGHT + legend.get_window_extent().height / figure.dpi)
    return figure


def _look(place: int) -> tuple[Pen, str]:
    return pen_for(place), _MARKERS[place % len(_MARKERS)]


def _panel(axes: Axes, task: JsonObject, curves: list[JsonObject], places: dict[str, int]) -> None:
    looks = [_look(places[label_of(curve)]) for curve in curves]
    lines = [
        Line(pen, [point["steps"] for point in curve["points"]], curve["points"])
        for curve, (pen, _) in zip(curves, looks, strict=True)
    ]
    known = task["references"]
    levels = {name: known[name]["value"] for name in (ZERO, task["best_known"]) if name in known}
    draw(axes, lines, levels, "steps")
    for drawn, curve, (_, marker) in zip(axes.lines, curves, looks, strict=False):  # the levels come last
        drawn.set(marker=marker, markersize=_MARKER_SIZE, markeredgewidth=0, linewidth=1.1)
        drawn.set_zorder(drawn.get_zorder() + 0.1 * (not curve["published"]))
    axes.set(title=task["name"], ylabel=task["unit"], ymargin=0.12)
    axes.locator_params(axis="x", nbins=3)
    for level in axes.texts:  # within the panel, which has no width to spare, and before the curves rise
        level.set(x=0.02, verticalalignment="bottom", fontsize=8)
    if not task["rivals"]:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.yaxis.set_minor_formatter(NullFormatter())


def _legend(figure: Figure, places: dict[str, int]) -> Legend:
    """With as many columns as fit the figure's width."""
    handles = [
        Line2D([], [], color=pen.colour, linestyle=pen.stroke, marker=marker, markersize=_MARKER_SIZE + 1)
        for pen, marker in map(_look, places.values())
    ]
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    spelt = (
        "".join(letter if font.get_char_index(ord(letter)) else _code(letter) for letter in label)
        for label in places
    )
    labels = ["\n".join(_wrapped(label, _LEGEND_LINE)) for label in spelt]
    columns, blanks = _LEGEND_COLUMNS, [" "] * len(labels)  # a label that starts with _ would be left out
    while True:
        legend = figure.legend(
            handles, blanks, loc="outside lower center", ncols=columns, handlelength=3, frameon=False
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)  # a name may hold dollar signs
        if columns == 1 or legend.get_window_extent().width <= figure.bbox.width:
            return legend
        legend.remove()
        columns -= 1


def _wrapped(name: str, width: int) -> list[str]:
    half = _LONGEST_NAME // 2
    return textwrap.wrap(name if len(name) <= _LONGEST_NAME else f"{name[:half]}...{name[-half:]}", width)


def _code(letter: str) -> str:
    return ascii(letter)[1:-1]


def tex_text(text: str) -> str:
    """The text as LaTeX prints it. What pdfLaTeX has no letter for is spelt as its code."""
    plain = "".join(
        letter
        if " " <= letter <= "~" or ("À" <= letter <= "ÿ" and letter not in _NOT_IN_OT1)
        else _code(letter)
        for letter in text
    )
    return "".join(_TEX.get(letter, letter) for letter in plain).replace("--", "-{}-{}")  # or it is a dash


def latex(report: JsonObject) -> str:
    tables = [_latex_table(table, report["steps"]) for table in tables_of(report)]
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *tables]) + "\n"


def _latex_table(table: Table, steps: int) -> str:
    """An interval goes under its figure, and a long name on several lines, to fit one column of text."""
    scored = [["score"]] * (not table.exact)
    head = [["algorithm"], ["seeds"], *(_heading(task["name"]) for task in table.tasks), *scored]

    def lines_of(row: Row) -> str:
        name = [tex_text(line) for line in _wrapped(row.label.removesuffix(PUBLISHED), _TABLE_LINE)]
        remarks = [PUBLISHED.strip()] * row.label.endswith(PUBLISHED)
        remarks += ["over budget:", f"{row.steps:,} steps"] * row.over_budget
        cells = [_latex_cell(cell, table.style, symmetric=not table.exact) for cell in row.cells]
        score = [_latex_cell(row.score or ("-" if row.seeds else ""), ".2f", symmetric=False) for _ in scored]
        return _latex_lines([[*name, *map(_small, remarks)], [row.seeds], *cells, *score])

    def body(rows: list[Row]) -> list[str]:
        return [r"\midrule", "\n\\addlinespace[2pt]\n".join(map(lines_of, rows))] if rows else []

    mean = "Geometric means" if table.exact else "Means"
    scale = "" if table.exact else f" The score is the IQM on a scale from {ZERO} (0) to the best known (1)."
    caption = (
        f"Scat suite {SUITE}, {table.title}, {budget_text(steps)}: {table.measure}. "
        f"{mean} over the seeds, with 95% intervals.{scale}"
    )
    lines = [
        r"\begin{table}[tp]",
        r"\centering\small",
        rf"\caption{{{tex_text(caption)}}}",
        rf"\label{{tab:scat-{table.track}-{table.network_class}}}",
        r"\smallskip",
        r"\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% only if it is too wide",
        rf"\begin{{tabular}}{{@{{}}l{'r' * (len(head) - 1)}@{{}}}}",
        r"\toprule",
        _latex_lines(head),
        *body(table.rows),
        *body(table.references),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _heading(task: str) -> list[str]:
    first, hyphen, rest = task.partition("-")
    return [first + hyphen, rest] if rest else [task]


def _latex_lines(cells: list[list[str]]) -> str:
    """One row of the table, from the lines of each cell."""
    lines = itertools.zip_longest(*cells, fillvalue="")
    return " \\\\[-2pt]\n".join(map(" & ".join, lines)) + r" \\"


def _small(text: str) -> str:
    return rf"{{\scriptsize {text}}}"


def _latex_cell(cell: JsonObject | str, style: str, symmetric: bool) -> list[str]:
    if isinstance(cell, str):
        return ["--" if cell == "-" else cell]
    value = f"${cell['value']:{style}}$"
    if not cell["ci95"]:
        return [value]
    low, high = cell["ci95"]
    interval = (
        rf"\pm{(high - low) / 2:{style.lstrip('+')}}" if symmetric else f"[{low:{style}}, {high:{style}}]"
    )
    return [value, _small(f"${interval}$")]
